"""What each output of a Program can be, for the type annotations of generated code."""

from collections.abc import Mapping
from datetime import date, datetime
from types import NoneType
from typing import Any, NamedTuple

from rulec.ir.outputs import nested
from rulec.ir.program import Program, Steps
from rulec.ir.rules import Branch
from rulec.ir.schema import Input, Label
from rulec.ir.steps import Collect, Decision, Step, literals_of, outputs_of

_HELD_AS = {"number": float, "boolean": bool, "text": str, "ordered": str, "date": date, "timestamp": datetime}


class OutputType(NamedTuple):
    # bool, int, float, str, date or datetime, list for a `collect`, or NoneType for a `problem` that is absent.
    held_as: type
    # All that it can be, if those are known.
    values: tuple[Label, ...] = ()
    may_be_missing: bool = False
    # Of a list: its items, or by key the fields of its records.
    item: "OutputType | Mapping[str, OutputType] | None" = None


def output_types(program: Program) -> dict[str, OutputType]:
    """As `decide` gives them, which is only for a row that gets a decision."""
    if not isinstance(steps := program.output, Steps):
        return {program.header.output_name: label_type(program)}
    types = {name: _step_type(steps, step, name) for step in steps.steps for name in outputs_of(step)}
    return {name: types.get(name, OutputType(NoneType)) for name in steps.outputs}


def nested_types(program: Program) -> dict[str, Any]:
    """The same, with those that have paths inside the mappings of their parents."""
    return nested(output_types(program), program.output.paths if isinstance(program.output, Steps) else {})


def label_type(program: Program) -> OutputType:
    return OutputType(type(program.classes[0]) if program.classes else float, program.classes)


def prediction_type(program: Program) -> OutputType | None:
    """As `predict` gives it, if there is a main output."""
    if not isinstance(steps := program.output, Steps):
        return label_type(program)._replace(may_be_missing=True)
    if steps.main is None:
        return None
    main = output_types(program)[steps.main]
    return main._replace(may_be_missing=True)


def rule_type(program: Program) -> OutputType:
    """As `explain` gives it."""
    return OutputType(str, may_be_missing=isinstance(program.output, Steps) and bool(program.output.requirements))


def _step_type(steps: Steps, step: Step, name: str) -> OutputType:
    if isinstance(step, Collect) and step.is_list:
        items = [_result_type(steps, each, step.branches, at) for at, each in enumerate(step.fields)] or [
            OutputType(str)
        ]
        return OutputType(list, item=dict(zip(step.keys, items, strict=True)) if step.keys else items[0])
    if isinstance(step, Decision):
        return _result_type(steps, steps.columns[name], step.branches, step.names.index(name))
    held_as = int if name in steps.whole else _HELD_AS[steps.columns[name].type]
    return OutputType(held_as, may_be_missing=steps.may_be_missing(name))


def _result_type(steps: Steps, column: Input, branches: tuple[Branch, ...], at: int) -> OutputType:
    held_as, literals = int if column.name in steps.whole else _HELD_AS[column.type], literals_of(branches, at)
    values = tuple(map(str, column.values)) if held_as is str else ()
    return OutputType(held_as, values, len(literals) < len(branches))
