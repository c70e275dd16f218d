"""Columns that a decision may not rest on, and the inputs that stand in for them."""

import re

from rulec.data.dataset import Dataset
from rulec.data.table import Column
from rulec.learning.evidence import likeness, profile_of
from rulec.learning.screening import name_words
from rulec.results import Likeness

# From this likeness, an input tells much of a protected column.
_STANDS_IN = 0.3
# For each trait, the words of a column's name and the values that give it away.
_TRAITS = {
    "sex": ("sex|gender|female|male", "male|female|man|woman"),
    "race": ("race|ethnic(ity)?|hispanic", "caucasian|hispanic|latino|asian|african.american"),
    "religion": ("religion|religious|faith", "christian|muslim|jewish|hindu|buddhist|catholic|protestant|sikh"),
    "marital status": ("marital(status)?|marriage|married", "married|unmarried|divorced|widow(ed)?|separated|single"),
}


def trait_of(name: str, column: Column) -> str | None:
    """What the column looks like, by a word of its name or by two of its values."""
    words = name_words(name)
    for trait, (names, values) in _TRAITS.items():
        found = {match[0] for each in column.categories if (match := re.search(rf"\b({values})\b", str(each).lower()))}
        if len(found) > 1 or any(re.fullmatch(names, word) for word in words):
            return trait
    return None


def stand_ins(protected: Column, dataset: Dataset, inputs: list[str]) -> list[Likeness]:
    """Those of the inputs that are much like it, the most alike first."""
    own = profile_of(protected)
    alike = sorted(((likeness(own, profile_of(dataset.table.columns[name])), name) for name in inputs), reverse=True)
    return [{"name": name, "likeness": value} for value, name in alike if value >= _STANDS_IN]
