"""A factor's title is given to an applicant as a reason, so it says what about the column costs points."""

import re
from collections.abc import Collection, Sequence
from itertools import count

from rulec.learning.binning import Feature
from rulec.learning.rules.bin_tests import MISSING_BIT
from rulec.learning.scorecards.variables import Groups, Variable

_BREAKS = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")
_CALL = re.compile(r"(hour|weekday)\((.+)\)")
# For where low values cost points, and where high ones do.
_ENDS = {"number": ("low", "high"), "date": ("early", "recent")}


def column_title(variable: Variable, groups: Groups, points: Sequence[int]) -> str:
    """It names a side only if that is true of every line that falls short."""
    feature, best = variable.feature, max(points)
    words, short = _words(feature), [each for each, own in zip(groups, points, strict=True) if own < best]
    or_missing = any(each & MISSING_BIT for each in short)
    if short == [MISSING_BIT]:
        return f"missing {words}"
    if not feature.is_ordered:
        only = short[0].bit_length() - 2
        is_one_value = len(short) == short[0].bit_count() == 1 and only < len(feature.categories)
        return f"{words}: {_shown(feature.categories[only])}" if is_one_value else words
    if feature.bins == 3 and (*feature.below, *feature.above) == (0, 1) and len(short) == 1 and not or_missing:
        return f"{words}: {_shown(short[0] == 1 << 2)}"
    runs = [own for each, own in zip(groups, points, strict=True) if each != MISSING_BIT]
    if any(map(variable.is_special, groups)) or _CALL.match(feature.name) or max(runs) < best:
        return words
    for end, order in zip(_ENDS[feature.type], (runs, runs[::-1]), strict=True):
        if order == sorted(order):
            return f"{end}{' or missing' * or_missing} {words}"
    return words


def pair_title(features: Sequence[Feature]) -> str:
    return " with ".join(map(_words, features))


def unused_title(title: str, taken: Collection[str]) -> str:
    title = title[0].upper() + title[1:]
    return next(each for at in count(1) if (each := f"{title} ({at})" if at > 1 else title) not in taken)


def _words(feature: Feature) -> str:
    """Words in capitals stay so, since they may be abbreviations."""
    words = _BREAKS.sub(" ", _CALL.sub(r"\1 of \2", feature.name)).split()
    return " ".join(word if word.isupper() else word.lower() for word in words) or feature.name


def _shown(value: str | bool) -> str:
    return value if isinstance(value, str) else "yes" if value else "no"
