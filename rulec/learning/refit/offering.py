"""Which of a file's columns tuning may touch, and in which direction."""

from collections.abc import Collection, Iterable
from itertools import takewhile
from unicodedata import normalize

from rulec.data.dataset import Dataset
from rulec.data.table import Column
from rulec.ir.conditions import Interval
from rulec.ir.formulas import names_in
from rulec.ir.policy import Policy
from rulec.ir.steps import Decision, Let, Step, columns_written, names_read
from rulec.learning.kept_trends import following_monotone
from rulec.learning.privacy import is_private
from rulec.learning.protected import trait_of
from rulec.learning.screening import id_columns, passing_columns


def barred_columns(policy: Policy, dataset: Dataset, named: Iterable[str]) -> set[str]:
    """Those named, those that look protected, and all that is computed from either, short of a score or a model."""
    barred = {*named, *(name for name, column in dataset.table.columns.items() if trait_of(name, column))}
    for step in policy.steps:
        if isinstance(step, Let | Decision) and barred.intersection(names_read(step)):
            barred.update(each.name for each in columns_written(step))
    return barred


def offered_columns(
    policy: Policy, dataset: Dataset, first: Step, barred: Collection[str]
) -> dict[str, tuple[int, ...]]:
    """What a new condition may test, as `Editor.offered`. `first` is the first step that is tuned.

    Only what the file declares or computes is offered, so it needs no column that its callers do not know of.
    """
    above = takewhile(lambda step: step is not first, policy.steps)
    names = {each.name for each in (*policy.header.inputs, *(own for step in above for own in columns_written(step)))}
    names |= {each.name for each in policy.inline if names.issuperset(names_in(each.formula))}
    names -= {each.name for each in policy.inline if each.column.type == "boolean"}
    # A model's outputs say one thing in several ways, and the author has chosen among them.
    named = {name for step in policy.steps for name in names_read(step)}
    names -= {each.name for use in policy.uses for each in columns_written(use)} - named
    columns = {name: each for name, each in dataset.table.columns.items() if name in names}
    unfit = {*barred, *id_columns(columns), *passing_columns(dataset), dataset.target}
    unfit |= following_monotone(policy, [each.column for each in policy.header.monotone])
    ways = _directions(policy, dataset)
    return {
        name: ways.get(name, (1, -1)) if column.type in ("number", "ordered") else ()
        for name, column in columns.items()
        if name not in unfit and _can_be_named(name, column)
    }


def _can_be_named(name: str, column: Column) -> bool:
    """To name one spelling of a value would change how the others are read."""
    spellings = {normalize("NFC", str(each)).strip().casefold() for each in column.categories}
    is_plain = column.is_exact or len(spellings) == len(column.categories)
    return is_plain and not is_private(name, column.categories)


def _directions(policy: Policy, dataset: Dataset) -> dict[str, tuple[int, ...]]:
    """The way in which a `monotone` line says that risk moves, or else the ways in which the rules do."""
    found: dict[str, set[int]] = {}
    for rule in policy.rules:
        sign = 1 if rule.facts.label == dataset.classes[dataset.positive_class] or policy.ranks is not None else -1
        for test in (each for each in rule.conditions if isinstance(each, Interval)):
            found.setdefault(test.column, set()).update(
                way * sign for way, end in ((1, test.low), (-1, test.high)) if end
            )
    if dataset.value is not None:
        found.setdefault(dataset.value, set()).add(1)
    ways = {name: tuple(sorted(own)) for name, own in found.items()}
    return ways | {each.column: (each.sign,) for each in policy.header.monotone}
