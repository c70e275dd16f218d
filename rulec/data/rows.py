"""Reads one row's cells as a model's inputs, with no table and no NumPy."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rulec.data.cells import (
    STRICT_READERS,
    TypedBoolean,
    Unreadable,
    is_absent,
    marker_values,
    number_spellings,
    offset_of,
    spelled,
    text_of,
    trim,
    unmarked,
)
from rulec.data.spellings import Vocabulary
from rulec.errors import NoDecision, RulecError, did_you_mean, quoted
from rulec.ir.program import CELLS, Program, Steps
from rulec.ir.schema import Input, Path, absent, as_value, literal_type, missing_markers, name_key, unreadable
from rulec.ir.tested_text import boolean_refusals

# From a row to its inputs, and the problem of each cell that is unreadable.
RowReader = Callable[[Mapping[str, Any]], tuple[dict[str, Any], list[str]]]

_UNREADABLE, ABSENT = object(), object()


def row_reader(program: Program, missing: object) -> RowReader:
    """`missing` stands for such a cell, and for an unreadable one. A row that lacks an input is refused."""
    refusals, markers = boolean_refusals(program), program.header.missing
    readers = [
        (each.name, each.path, _reader(each, markers, missing, refusals.get(each.name))) for each in program.inputs
    ]
    offsets = tuple(program.output.offsets.items()) if isinstance(program.output, Steps) else ()
    passed, paths = [each.name for each in program.inputs if each.readings], _paths(program)

    def read_row(row: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        inputs, problems, lacking = {}, [], None
        for name, path, read in readers:
            if (cell := row[name] if not path and name in row else cell_in(name, path, row)) is ABSENT:
                lacking = lacking or name
                problems.append(absent(name))
            elif (value := read(cell)) is _UNREADABLE:
                inputs[name] = missing
                problems.append(unreadable(name))
            else:
                inputs[name] = value
        if lacking:
            guess = did_you_mean(lacking, map(str, row.keys()))
            raise NoDecision(f"The row has no {quoted(lacking)}.{guess} For a missing value, give None.", problems)
        for name, offset in offsets:
            seconds = offset_of(trim(text_of(cell_in(name, paths[name], row))))
            inputs[offset] = missing if seconds is None else float(seconds)
        if passed:
            inputs[CELLS] = {name: cell_in(name, paths[name], row) for name in passed}
        return inputs, problems

    return read_row


def cell_reader(column: Input, unreadable_as: object) -> Callable[[Any], Any]:
    """For an input that has all of its markers as its own. A missing cell is None."""
    read = _reader(column, (), None, None)
    return lambda cell: unreadable_as if (value := read(cell)) is _UNREADABLE else value


def no_decision(program: Program, problems: Sequence[str], row: Mapping[str, Any]) -> NoDecision:
    faults, paths = [], _paths(program)
    for problem in problems:
        name = problem.removeprefix(unreadable(""))
        if name != problem and name in paths:
            faults.append(f"has an unreadable {quoted(name)}, {quoted(cell_in(name, paths[name], row))}")
        elif name != problem and isinstance(program.output, Steps) and program.output.programs:
            faults.append(f"gives a used model an unreadable {quoted(name)}")
        else:
            faults.append(f"breaks the requirement {quoted(problem)}")
    return NoDecision(f"The row {', and '.join(faults)}.", problems)


def _paths(program: Program) -> dict[str, Path]:
    return {each.name: each.path for each in program.inputs}


def cell_in(name: str, path: Path, row: Mapping[str, Any]) -> Any:
    """The field of a nested mapping, or else the cell of that very name. A parent that is null has null fields."""
    parent: Any = row
    for key in path:
        if parent is ABSENT or not hasattr(parent, "keys"):
            break
        parent = _similar_cell(key, parent)
    else:
        if path and parent is not ABSENT:
            return parent
    if (cell := _similar_cell(name, row)) is not ABSENT or not path or parent is ABSENT:
        return cell
    # Any other parent is put in a list, which no reader takes.
    return None if not trim(text_of(parent)) else [parent]


def _similar_cell(name: str, row: Mapping[Any, Any]) -> Any:
    key = name if name in row else similar_key(name, list(row.keys()))
    return ABSENT if key is None else row[key]


def similar_key(name: str, keys: Sequence[Any]) -> Any:
    """This key, or else the only one that differs in letter case or outer spaces, as in a table."""
    keys = [key for key in keys if key == name] or [key for key in keys if name_key(str(key)) == name_key(name)]
    if len(keys) > 1:
        raise RulecError(f"The row has no {quoted(name)}, and both {quoted(keys[0])} and {quoted(keys[1])} fit.")
    return keys[0] if keys else None


def _reader(column: Input, general: Sequence[str], missing: object, refusal: str | None) -> Callable[[Any], Any]:
    kind, markers = column.type, frozenset(missing_markers((*general, *column.missing)))
    if literal_type(kind) == "text":
        return _text_reader(Vocabulary.of(column, general), number_spellings(column, general), missing, refusal)
    hidden, listed = frozenset(marker_values(kind, markers)), frozenset(column.values) if column.closed else None

    def read(cell: Any) -> Any:
        text = trim(text_of(cell))
        number = STRICT_READERS[kind](text if kind == "boolean" else unmarked(text, markers))
        if number is None:
            return missing if is_absent(text, markers) else _UNREADABLE
        if column.whole and number % 1 and number not in hidden:
            return _UNREADABLE
        value = number if kind == "boolean" else as_value(number, kind)
        return missing if value in hidden else value if listed is None or value in listed else _UNREADABLE

    def read_number(cell: Any) -> Any:
        if (type(cell) is float or type(cell) is int) and -1e15 < cell < 1e15 and cell not in hidden:
            return cell + 0.0 if listed is None or cell in listed else _UNREADABLE
        return read(cell)

    def read_boolean(cell: Any) -> Any:
        return cell if type(cell) is bool and listed is None else read(cell)

    return read if column.whole else {"number": read_number, "boolean": read_boolean}.get(kind, read)


def _text_reader(
    vocabulary: Vocabulary, spellings: Mapping[str, str], missing: object, refusal: str | None
) -> Callable[[Any], Any]:
    values = vocabulary.values

    def read(cell: Any) -> Any:
        if type(cell) is str and cell in values:
            return cell
        text = trim(spelled(spellings, cell))
        if refusal and type(text) is TypedBoolean:
            raise RulecError(refusal)
        if type(text) is Unreadable and text not in vocabulary.markers:
            return _UNREADABLE
        value = vocabulary.read(str.__str__(text))
        return _UNREADABLE if value is None else value or missing

    return read
