"""A source becomes what a learner fits: typed inputs, and a class or a number for every row."""

from collections.abc import Collection, Mapping, Sequence

from rulec.data.batches import Batches
from rulec.data.cleaning import recurring_slips, with_spellings_merged
from rulec.data.columns import read_columns
from rulec.data.dataset import Dataset
from rulec.data.lookalikes import warn_of_lookalikes
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import TargetColumn
from rulec.errors import RulecError, quoted
from rulec.ir.schema import ColumnType, Input


def read_training(
    source: Source,
    *,
    target: str | None,
    ignore: Sequence[str],
    types: Mapping[str, ColumnType],
    missing: Sequence[str],
    task: str | None = None,
    own_markers: Mapping[str, tuple[str, ...]] | None = None,
    orders: Mapping[str, Sequence[str]] | None = None,
    for_rules: bool = False,
    exact: Collection[str] = (),
) -> Dataset:
    """The target defaults to the last column that is not ignored. `types` overrule the guesses.

    The `exact` columns keep their spellings.
    """
    if not source.row_count:
        raise RulecError(f"{source.origin} has no rows to learn from.")
    ignored = {each for name in ignore for each in source.find_all(name)}
    stated = {source.find(name): column_type for name, column_type in types.items()}
    names = [name for name in source.names if name not in ignored]
    if not names:
        raise RulecError(f"{source.origin} has no columns to learn from.")
    target = str(source.find(names[-1] if target is None else target))
    if target in ignored:
        raise RulecError(f"The target {quoted(target)} cannot also be ignored.")
    if len(source.names) == 1:
        hint = " If its cells should be split, pass --separator." if source.position_word == "line" else ""
        raise RulecError(f"{source.origin} has only the column {quoted(target)}, and learning needs inputs too.{hint}")
    # The model could not tell its input from a second column of that name.
    names = [str(source.find(name)) for name in names if name != target]

    if task == "regression" and stated.get(target, "number") != "number":
        raise RulecError(
            f"--task regression predicts a number, so the target {quoted(target)} cannot have --type {stated[target]}."
        )
    own_markers, declared = dict(own_markers or {}), dict[str, Input | ColumnType](stated)
    for name, values in (orders or {}).items():
        if name == target or name in stated:
            raise RulecError(f"--ordered is for an input with no --type, unlike {quoted(name)}.")
        declared[name] = Input(name=name, type="ordered", values=tuple(values), missing=own_markers.get(name, ()))
    answers = TargetColumn(
        Batches(source), target, (*missing, *own_markers.get(target, ())), task, stated=stated.get(target)
    )
    labelled, y = answers.read(source)
    # Before typing, so that a footer or a line of totals has no say in it.
    source = source.where(labelled)

    wanted = [(name, declared.get(name)) for name in names]
    columns = dict(zip(names, read_columns(source, wanted, missing, own_markers, for_rules=for_rules), strict=True))
    for name, column in columns.items():
        _require_unicode(name, column.categories)
        if name in source.typed:
            continue
        if slips := recurring_slips(column):
            own_markers[name] = (*own_markers.get(name, ()), *slips)
        markers, about = (*missing, *own_markers.get(name, ())), f"Column {quoted(name)} of {source.origin}"
        columns[name] = column = column if name in exact else with_spellings_merged(column, markers, y, about)
        if not column.is_exact:
            warn_of_lookalikes(column.categories, name, source.origin)
    _require_unicode(target, answers.classes)
    return Dataset(
        Table(columns, source.row_count).past_slips(),
        target,
        answers.classes,
        y,
        missing=tuple(missing),
        own_markers=own_markers,
        paths=source.paths,
        percent_as_points=bool(source.locale and source.locale.percent_as_points),
    )


def _require_unicode(name: str, values: Sequence[object]) -> None:
    """Python's own strings can hold half a character, which no saved model could."""
    try:
        "".join([name, *map(str, values)]).encode()
    except UnicodeEncodeError:
        raise RulecError(
            f"Column {quoted(name)} holds broken Unicode. Decode its text with the right encoding."
        ) from None
