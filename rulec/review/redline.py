"""Marks the words in which two versions of a passage differ."""

import re
from difflib import SequenceMatcher

from markupsafe import Markup

# Users' text is escaped, so every `<` opens one of our tags.
_BETWEEN_WORDS = re.compile(r"((?:<[^>]*>|\s)+)")
# The comparison is quadratic.
_MOST_WORDS = 1000


def redlined(was: Markup, now: Markup) -> tuple[Markup, Markup]:
    sides = [_BETWEEN_WORDS.split(str(each)) for each in (was, now)]
    before, after = (each[::2] for each in sides)
    if max(len(before), len(after)) > _MOST_WORDS:
        return was, now
    for change, *ends in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if change != "equal":
            for pieces, start, end in zip(sides, ends[::2], ends[1::2], strict=True):
                own = slice(2 * start, 2 * end, 2)
                pieces[own] = [word and f"<mark>{word}</mark>" for word in pieces[own]]
    first, second = (Markup("".join(each).replace("</mark> <mark>", " ")) for each in sides)
    return first, second
