"""Reads a table for learning around kept rules: their columns as they read them, and the others as usual."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from rulec.data.dataset import Dataset
from rulec.data.inputs import read_inputs
from rulec.data.source import Source
from rulec.data.table import Table
from rulec.data.target_column import model_target, read_dataset
from rulec.engine.interpreter import run_policy
from rulec.errors import RulecError, quoted
from rulec.ir.policy import Policy
from rulec.ir.schema import ColumnType, Input, Label, Schema, Target, type_of
from rulec.ir.steps import Requirement, columns_written
from rulec.learning.options import LearnOptions, Way
from rulec.learning.plain_types import own_types, with_calendar, with_markers
from rulec.learning.training_data import read_training_data, with_monotone, with_positive


def computed_source(policy: Policy, source: Source, *, every_input: bool = False) -> Source:
    """The rows that meet the requirements, with what the main list can test already typed."""
    source = source.flattened()
    if policy.is_one_list and not own_types(policy.header.inputs):
        # Nothing is computed, and the options of learning can still say how a column is read.
        return source
    used = {each.name: each for each in policy.used_inputs}
    inputs = [
        used.get(each.name, each)
        for each in policy.header.inputs
        if each.name in used or (every_input and source.has(each.name))
    ]
    result = run_policy(
        policy, read_inputs(source.require_rows(), policy.header.to_read(inputs), policy.header.missing)
    )
    columns, computed = result.table.columns, _computed_above(policy)
    typed = {source.find(each.name): columns[each.name] for each in inputs} | {name: columns[name] for name in computed}
    cells = {name: columns[name].values for name in computed if name not in source.columns}
    return result.valid_rows(replace(source, columns={**cells, **source.columns}, typed=typed))


def _computed_above(policy: Policy) -> list[str]:
    steps = takewhile(lambda step: step is not policy.main_list, policy.steps)
    return [column.name for step in steps for column in columns_written(step)]


def unusable_columns(policy: Policy, source: Source) -> list[str]:
    """Those that a new rule cannot test: a name that the policy has another use for, or a test's own truth."""
    taken = {part.name for part in policy.parts if not isinstance(part, Requirement)} | set(policy.outputs)
    taken -= {*(each.name for each in policy.header.inputs), *_computed_above(policy), policy.main or ""}
    taken |= {each.name for each in policy.inline if each.column.type == "boolean"}
    return [name for name in source.names if name in taken]


def read_known(
    kept: Policy, columns: tuple[Input, ...], source: Source, options: LearnOptions
) -> tuple[Schema, Dataset, Source]:
    """The header with its target and all markers, the `columns`, and the rows that have an answer."""
    header = kept.header
    stated = {source.find(name): column_type for name, column_type in options.types.items()}
    for column in columns:
        if stated.get(source.find(column.name), column.type) != column.type:
            raise RulecError(f"--type cannot change {quoted(column.name)}, which the kept rules read as {column.type}.")
    markers, own_markers = options.markers_in(source)
    header = header.model_copy(update={"missing": tuple(dict.fromkeys((*header.missing, *markers)))})
    own = {each.name: own_markers.get(source.find(each.name), ()) for each in columns}
    header, inputs = with_markers(header, own), with_markers(Schema(inputs=columns), own).inputs
    known, source = read_dataset(source, header, inputs, model_target(source, header, kept.classes, options.target))
    task = header.target.task if header.target else "classification"
    if options.task not in (None, task):
        raise RulecError(f"The rules after --keep are for {task}, and --task says {options.task}.")
    target = Target(name=known.target, task=task, classes=known.classes)
    return header.model_copy(update={"target": target}), known, source


def with_other_columns(
    known: Dataset,
    header: Schema,
    source: Source,
    options: LearnOptions,
    positive: Label | None,
) -> tuple[Dataset, set[str]]:
    """And the names of the `known` columns that no new rule may test. `positive` is the file's class of risk."""
    names = {source.find(name): name for name in known.table.columns}
    ignored = [each for name in options.ignore for each in source.find_all(name)]
    hidden = {names[name] for name in (*ignored, source.find(known.target)) if name in names}
    for name in (name for name in map(source.find, options.protected) if name in names):
        raise RulecError(f"The rules after --keep test {quoted(name)}, so it cannot be --protected.")
    hidden |= {names[name] for name in names if options.time and name == source.find(options.time)}
    # A monotone column is read even if ignored, so that the file can declare it.
    held = {*map(source.find, options.monotone)} - {*names}
    hidden |= held.intersection(ignored)
    types: dict[str, ColumnType] = {each.name: each.type for each in header.inputs if each.name in source.columns}
    if known.classes and isinstance(known.classes[0], str | bool):
        types[known.target] = type_of(known.classes[0])
    reading = {
        "target": known.target,
        "task": "regression" if header.is_regression else "classification",
        # These have been read, as the kept rules read them.
        "ignore": (*(name for name in ignored if name not in held), *(name for name in names if name != known.target)),
        "types": {name: each for name, each in (options.types | types).items() if name not in names},
        "missing_values": (*header.missing, *options.markers),
        "positive": None,
        "monotone": {},
    }
    source = source.in_points() if header.percent_as_points else source
    dataset = read_training_data(source, options.model_copy(update=reading))
    table = Table({**known.table.columns, **dataset.table.columns}, source.row_count)
    costs = tuple({(cost.actual, cost.predicted): cost for cost in (*header.costs, *dataset.costs)}.values())
    dataset = replace(dataset, table=table, classes=known.classes, y=known.y, costs=costs)
    more = with_calendar(dataset, [*hidden])
    dataset = replace(more, inline=(*dataset.inline, *more.inline))
    ranked = positive if len(known.classes) == 2 else None
    dataset = with_positive(dataset, ranked if options.positive is None else options.positive)
    asked = {names.get(source.find(name), source.find(name)): way for name, way in options.monotone.items()}
    stated, unordered = _stated_trends(header, dataset, asked)
    return with_monotone(dataset, stated | asked), hidden | unordered


def _stated_trends(header: Schema, dataset: Dataset, asked: Mapping[str, Way]) -> tuple[dict[str, Way], set[str]]:
    """The file's own, and apart from them its monotone booleans, in which the learners see no order."""
    stated = {each.column: each.direction for each in header.monotone}
    for name, way in asked.items():
        if way not in ("free", stated.get(name, way)):
            raise RulecError(
                f"--monotone has {quoted(name)} go {way}, and the file after --keep has it go the other way."
            )
    types = {name: dataset.table.columns[name].type for name in stated if name in dataset.table.columns}
    booleans = {name for name, each in types.items() if each == "boolean"}
    return {name: stated[name] for name in types if name not in booleans}, booleans
