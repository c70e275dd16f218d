"""DMN's hit policies, as people write them."""

import re

_LETTERS = {
    "first": "F",
    "unique": "U",
    "any": "A",
    "priority": "P",
    "collect": "C",
    "rule order": "R",
    "output order": "O",
}
_AGGREGATES = {"sum": "+", "min": "<", "max": ">", "count": "#"}
# Those that are read, and the kinds of table that each goes with. Unless it is stated, the kind is the first.
KINDS = {
    **dict.fromkeys("FUA", ("decide", "factor")),
    "C": ("collect", "collect all"),
    "R": ("collect all",),
    **{f"C{sign}": (f"collect {word}",) for word, sign in _AGGREGATES.items()},
}
CHOICES = "F (first), U (unique), A (any), C (collect), R (rule order), C+, C<, C> or C#"
_NAME = "|".join(name.replace(" ", "[ _]") for name in _LETTERS)
_AGGREGATE = r"(?: ?\(?(?:[-+<>#]|sum|min|max|count)\)?)"
# A name or a letter, and perhaps the other beside it: U (unique).
_POLICY = re.compile(
    rf"(?:hit[ _-]?policy\W*)?({_NAME}|[fuapcro])({_AGGREGATE})?(?:\W+({_NAME}|[fuapcro])({_AGGREGATE})?\)?)?",
    re.IGNORECASE,
)
_MENTION = re.compile(r"\bhit[ _-]?policy\b\W*(?:is )?(.*)", re.IGNORECASE | re.DOTALL)


def hit_policy(text: str) -> str | None:
    """Its letter, with its sign if it aggregates. None if the text is not a hit policy."""
    if not (found := _POLICY.fullmatch(text.strip())):
        return None
    letter, *others = {_LETTERS.get(each.lower().replace("_", " "), each.upper()) for each in found.group(1, 3) if each}
    if words := [each.strip(" ()").lower() for each in found.group(2, 4) if each]:
        sign, *rivals = {_AGGREGATES.get(word, word) for word in words}
        return f"C{sign}" if letter == "C" and not others and not rivals else None
    return None if others else letter


def mentioned_policy(text: str) -> str | None:
    """What follows the words `hit policy`, if the text has them."""
    if not (found := _MENTION.search(text)):
        return None
    return found[1] if "(" in found[1] else found[1].rstrip(" .)")
