"""Cells that two files, or a file and a model that it uses, do not read alike."""

from collections.abc import Iterator, Sequence
from typing import Any

from rulec.analysis.axes import Axis
from rulec.data.rows import cell_reader
from rulec.data.spellings import Vocabulary
from rulec.ir.formulas import Reference
from rulec.ir.models import AnyModel
from rulec.ir.policy import Policy
from rulec.ir.schema import Input, Value, literal_type, missing_markers
from rulec.ir.steps import formula_parts

UNREADABLE = object()


def own_readers(model: AnyModel) -> list[Input]:
    """Its inputs, each with all of its markers."""
    return [each.with_markers(model.header.missing) for each in model.used_inputs]


def all_readers(column: Input) -> Iterator[Input]:
    """With the inputs of used models that read the same cell."""
    yield column
    yield from (each for _, used in column.readings for each in all_readers(used))


def named_cells(readers: Sequence[Input]) -> list[Value]:
    """What any of them lists, tests for, or takes for missing."""
    named = ((*each.values, *each.tested, *missing_markers(each.missing)) for each in readers)
    return list(dict.fromkeys(cell for own in named for cell in own))


def disputed_spellings(readers: Sequence[Input]) -> list[str]:
    """A text that none of them names, for each group of spellings that they read in different ways."""
    if literal_type(readers[0].type) != "text":
        return []
    vocabularies, named, found = [Vocabulary.of(each, ()) for each in readers], set(named_cells(readers)), []
    for key in dict.fromkeys(key for each in vocabularies for key in each.respelled):
        if len({each.respelled.get(key, None if each.is_closed else ...) for each in vocabularies}) > 1:
            capitals = key.encode().upper().decode()
            found.append(next(each for each in (key, capitals, f"{key}\t", f"{key}\t\u3000") if each not in named))
    return found


def read_otherwise(old: Policy, new: Policy) -> list[tuple[str, Value | None]]:
    """Shared inputs, each with a cell that boxes do not account for. None is a percentage, which no row holds."""
    earlier, found = {each.name: each for each in own_readers(old)}, list[tuple[str, Value | None]]()
    computed = {each.name for each in formula_parts((*old.steps, *new.steps)) if isinstance(each, Reference)}
    for now in own_readers(new):
        if (was := earlier.get(now.name, now)) == now or literal_type(was.type) != literal_type(now.type):
            continue
        found += [(now.name, cell) for cell in _unaccounted((was, now), now.name in computed)]
        if now.type == "number" and was.percent_as_points != now.percent_as_points:
            found.append((now.name, None))
    return found


def _unaccounted(readers: Sequence[Input], is_in_formula: bool) -> Iterator[Value]:
    """Boxes take a cell for itself or, where it is a marker, for missing."""
    reads, kind = [cell_reader(each, UNREADABLE) for each in readers], literal_type(readers[0].type)
    named, markers = named_cells(readers), [missing_markers(each.missing) for each in readers]
    boxed = {tuple(None if cell in own else cell for own in markers) for cell in named}
    # To rules that only test for equality, a spelling that a file leaves alone is like any text that it does not name.
    boxed |= set() if is_in_formula else {_unnamed(pair, readers) for pair in boxed}
    other = Axis(kind, [value for each in readers for value in each.values]).values
    for cell in dict.fromkeys((*named, *other, *disputed_spellings(readers))):
        was, now = pair = tuple(read(cell) for read in reads)
        if was != now and (
            UNREADABLE in pair or (kind == "text" and boxed.isdisjoint((pair, _unnamed(pair, readers))))
        ):
            yield cell


def _unnamed(pair: Sequence[Any], readers: Sequence[Input]) -> tuple[Any, ...]:
    sides = zip(pair, readers, strict=True)
    return tuple(text if text is None or text in (*each.values, *each.tested) else ... for text, each in sides)
