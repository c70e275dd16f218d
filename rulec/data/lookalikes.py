"""Values that a person would take for one, and that a model keeps apart."""

import unicodedata
from collections.abc import Collection

from rulec.errors import notify

# A column with more values than this holds identifiers, in which case may well matter.
MOST_COMPARED = 20_000


def warn_of_lookalikes(values: Collection[object], name: str, origin: str, known: Collection[object] = ()) -> None:
    """Warn of two values that differ only in case or accents, or of a new one that is so like a `known` one."""
    if len(values) > MOST_COMPARED:
        return
    seen = {_fold(value): value for value in known if isinstance(value, str)}
    exact = set(known)
    for value in values:
        if not isinstance(value, str) or value in exact:
            continue
        key = _fold(value)
        if key in seen:
            twin = f"the model's {seen[key]!r}" if known else repr(seen[key])
            notify(
                f"Column {name!r} of {origin}: {value!r} and {twin} differ only in case, accents or spacing, "
                "and count as different values."
            )
            return
        if not known:
            seen[key] = value


def _fold(text: str) -> str:
    if not text.isascii():
        # Only the accents of Latin, Greek and Cyrillic: the marks of other scripts make other letters.
        text = "".join(part for part in unicodedata.normalize("NFKD", text) if not "\u0300" <= part <= "\u036f")
    return " ".join(text.casefold().split())
