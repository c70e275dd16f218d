"""Runs a file's tests, and those in a table of cases."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta, timezone
from typing import TYPE_CHECKING, Any

from rulec.analysis.diagnostics import plain_value
from rulec.analysis.witnesses import traced
from rulec.backends.python.row_function import RowFunction
from rulec.data.cells import Unreadable
from rulec.errors import RulecError, did_you_mean, notify, quoted
from rulec.ir.policy import Answer, Example, Policy
from rulec.ir.schema import DEFAULT_OUTPUT_COLUMN, USUAL_MARKERS, Input, name_key
from rulec.ir.steps import PROBLEM, Collect
from rulec.results import ExampleResult, Mismatch, TestRun

if TYPE_CHECKING:
    from rulec.data.source import Source

# So that 0.1 + 0.2 passes for 0.3.
_TOLERANCE = 1e-12
_NAME_COLUMN = "test"


def run_examples(policy: Policy, cases: "Source | None" = None) -> TestRun:
    """What `rulec test --json` reports."""
    trace = traced(policy)
    tests = [_result(policy, trace, each) for each in (*policy.tests, *(_cases(policy, trace, cases) if cases else ()))]
    reached = {(name, rule) for test in tests for name, rules in test["rules"].items() for rule in rules}
    branches = ((name, branch.name) for name, listing in policy.listings.items() for branch in listing.branches)
    failed = sum(not test["passed"] for test in tests)
    return {
        "passed": len(tests) - failed,
        "failed": failed,
        "tests": tests,
        "unreached": [{"list": name, "rule": rule} for name, rule in branches if (name, rule) not in reached],
    }


def _result(policy: Policy, trace: RowFunction, test: Example) -> ExampleResult:
    values, rules, problems = trace({each.name: None for each in policy.used_inputs} | dict(test.given))
    if problem := problems[0] if problems else None:
        values, rules = values | dict.fromkeys(policy.outputs) | ({PROBLEM: problem} if policy.requirements else {}), {}
    for step in (step for step in policy.steps if isinstance(step, Collect) and step.keys):
        records = values[step.name]
        values |= {each.name: records and [own[each.path[-1]] for own in records] for each in step.fields}
    differences: list[Mismatch] = [
        {"name": name, "expected": plain_value(expected), "got": plain_value(values[name])}
        for name, expected in test.expected
        if not _meets(values[name], expected)
    ]
    return {
        "name": test.name,
        "passed": not differences,
        "differences": differences,
        "problem": problem,
        "rules": {name: held if isinstance(held, list) else [held] for name, held in rules.items()},
    }


def _meets(got: Any, expected: object) -> bool:
    if isinstance(expected, tuple):
        return isinstance(got, list) and len(got) == len(expected) and all(map(_meets, got, expected))
    if isinstance(expected, dict):
        return isinstance(got, dict) and got.keys() == expected.keys() and all(_meets(got[k], expected[k]) for k in got)
    if isinstance(got, date) and isinstance(expected, str):
        return got.isoformat() == expected
    if isinstance(expected, float) and isinstance(got, int | float):
        return math.isclose(got, expected, rel_tol=0 if isinstance(got, int) else _TOLERANCE)
    return bool(got == expected)


def _cases(policy: Policy, trace: RowFunction, source: "Source") -> Iterator[Example]:
    """A blank cell is a missing input, or expects what `predict` writes as blank: a missing or an empty output."""
    from rulec.data.inputs import read_inputs

    given = _rows(policy, source.require_rows())
    wanted = _expected_columns(policy, source)
    collections = {step.name: step for step in policy.steps if isinstance(step, Collect) and step.is_list}
    as_read = (policy.columns.get(name, Input(name=name, type="text")) for name in wanted.values())
    kinds = [
        Input(name=column, type="text" if each.type == "ordered" else each.type)
        for column, each in zip(wanted, as_read, strict=True)
    ]
    has_names = _NAME_COLUMN in source.names and _NAME_COLUMN not in (*wanted, *policy.columns)
    expected = read_inputs(source, [*kinds, Input(name=_NAME_COLUMN, type="text")] if has_names else kinds, ())
    written = read_inputs(source, [Input(name=column, type="text") for column in wanted], ())
    for at, row in enumerate(given):
        cells = expected.row(at)
        # A typing mistake would otherwise expect a missing value, and might pass.
        for column, text in written.row(at).items():
            if cells[column] is None and text is not None and str(text).lower() not in (*USUAL_MARKERS, "missing"):
                raise RulecError(
                    f"The expected {quoted(column)} on {source.place(at)} cannot be read: {quoted(str(text))}."
                )
        answers: dict[str, Answer] = {name: cells[column] for column, name in wanted.items()}
        for name in collections.keys() & answers.keys():
            items = _items(collections[name], str(answers[name] or ""), source.place(at))
            answers[name] = items if items or not trace(row)[2] else None
        name = f"{source.place(at)} of {source.origin}"
        name = f"{cells[_NAME_COLUMN]} ({name})" if has_names and cells[_NAME_COLUMN] else name
        yield Example(name=name, given=tuple(row.items()), expected=tuple(answers.items()))


def _rows(policy: Policy, source: "Source") -> list[dict[str, Any]]:
    """The inputs without their local spellings, but with all that a used model or an instant needs of the cell."""
    from rulec.data.inputs import read_inputs

    table = read_inputs(source, policy.used_inputs, policy.header.missing)
    rows: list[dict[str, Any]] = [table.row(at) for at in range(table.row_count)]
    for each in policy.used_inputs:
        column, cells = table.columns[each.name], source.cells(source.find_input(each, table.columns))
        for at, (row, cell) in enumerate(
            zip(rows, cells if isinstance(cells, list) else cells.to_pylist(), strict=True)
        ):
            if column.is_unreadable(at):
                row[each.name] = Unreadable("unreadable")
            elif each.readings and (row[each.name] is None or each.is_text):
                row[each.name] = cell
            elif row[each.name] and column.offsets is not None and not math.isnan(offset := column.offsets[at]):
                row[each.name] = row[each.name].replace(tzinfo=timezone(timedelta(seconds=offset)))
    return rows


def _items(step: Collect, cell: str, place: str) -> tuple[Any, ...]:
    """The reverse of `list_text`."""
    if step.kind == "labels":
        return tuple(filter(None, map(str.strip, cell.split(";"))))
    with suppress(ValueError, RecursionError):
        if isinstance(items := json.loads(cell or "[]", parse_int=float), list):
            return tuple(items)
    raise RulecError(f"The expected {quoted(step.name)} on {place} is no JSON list: {quoted(cell)}.")


def _expected_columns(policy: Policy, source: "Source") -> Mapping[str, str]:
    """From a column of the table to the name whose value it holds."""
    inputs = {name_key(each.name) for each in policy.header.inputs}
    computed = [name for name in (*policy.columns, *policy.outputs) if name not in policy.inline_formulas]
    known = {name_key(name): name for name in computed}
    if policy.main:
        known.setdefault(DEFAULT_OUTPUT_COLUMN, policy.main)
    parents, wanted = {name_key(path[0]) for path in policy.paths.values()}, {}
    fields = (name for name in computed if name in policy.paths and name not in source.names and source.has(name))
    for column in (*source.names, *(name for name in fields if source.find(name) not in source.names)):
        if (key := name_key(column)) in known and key not in inputs:
            wanted[column] = known[key]
        elif key not in (*inputs, *parents, _NAME_COLUMN):
            notify(
                f"Column {quoted(column)} of {source.origin} is no input or "
                f"output.{did_you_mean(column, known.values())}"
            )
    if not wanted:
        raise RulecError(f"{source.origin} expects nothing. Add a column for an output: {', '.join(policy.outputs)}.")
    return wanted
