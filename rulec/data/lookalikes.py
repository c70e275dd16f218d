"""Values that a person would take for one, and that a model keeps apart."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from itertools import islice

from rulec.errors import notify, quoted

# A column with more values than this holds identifiers, in which case may well matter.
MOST_COMPARED = 20_000
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.0+)?")
_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def warn_of_lookalikes(
    values: Collection[object], name: str, origin: str, known: Collection[object] = (), expected: bool = True
) -> None:
    """Warn of two values that differ only in their spelling, or of a new one that is so like a `known` one.

    Known values that are not `expected`, since rules merely test for them, may rightly be in no row.
    """
    if len(values) > MOST_COMPARED:
        return
    exact = set(known)
    if exact.issuperset(values):
        return
    seen = {_meaning(value): value for value in islice(known, MOST_COMPARED) if isinstance(value, str)}
    for value in values:
        if not isinstance(value, str) or value in exact:
            continue
        key = _meaning(value)
        if key in seen:
            twin = f"the model's {quoted(seen[key])}" if known else quoted(seen[key])
            if unicodedata.normalize("NFC", value) == unicodedata.normalize("NFC", seen[key]):
                remark = "look alike, but store their accents in different Unicode forms, and count as different values"
            elif _fold(value) == _fold(seen[key]):
                remark = "differ only in case, accents or spacing, and count as different values"
            else:
                remark = "may mean the same, but the column is text, so they count as different values"
            notify(f"Column {quoted(name)} of {origin}: {quoted(value)} and {twin} {remark}.")
            return
        if not known:
            seen[key] = value
    if expected and seen and known and len(values) > 1 and exact.isdisjoint(values):
        notify(
            f"Column {quoted(name)} of {origin} has none of the model's values: it has {quoted(next(iter(values)))}, "
            f"where the model has {quoted(next(iter(known)))}. They must be spelled alike."
        )


def _meaning(text: str) -> str | Decimal:
    """The same for spellings that other programs swap: 01234 and 1234, 1.0 and 1, yes and TRUE."""
    folded = _fold(text).removesuffix(".")
    folded = _TRUTHS.get(folded, folded)
    return Decimal(folded) if _PLAIN_NUMBER.fullmatch(folded) else folded


def _fold(text: str) -> str:
    if not text.isascii():
        # Only the accents of Latin, Greek and Cyrillic: the marks of other scripts make other letters.
        text = "".join(part for part in unicodedata.normalize("NFKD", text) if not "\u0300" <= part <= "\u036f")
    return " ".join(text.casefold().split())
