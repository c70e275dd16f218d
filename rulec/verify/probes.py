"""Rows made to catch a faulty export: one for each rule, and those on and beside each test's values."""

import math
import random
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import chain, permutations, product
from typing import NamedTuple, assert_never

from rulec.analysis.axes import Axis
from rulec.analysis.solver import Solver
from rulec.analysis.space import BoxedList, Row, SolverList, Space, Undecided, solver_columns
from rulec.backends.python.row_function import row_function
from rulec.data.cells import marker_values, text_of
from rulec.data.spellings import Vocabulary
from rulec.ir.conditions import Condition
from rulec.ir.program import NEAR_ZERO, Descend, FirstMatch, Lookup, Nearest, Program, Steps
from rulec.ir.rules import Branch
from rulec.ir.schema import USUAL_MARKERS, Input, Value, as_date
from rulec.ir.steps import Requirement, listings_of
from rulec.ir.trees import Nodes

# Past this many tests, a seeded sample of them is probed.
MOST_TESTS = 5000
_TRAINING_ROWS = 100
_UNSEEN = "never seen"
_ZEROS = (0.0, NEAR_ZERO, -NEAR_ZERO, math.nextafter(NEAR_ZERO, 1), math.nextafter(-NEAR_ZERO, -1))
# How many of an input's values are also given in other spellings.
_RESPELLED = 20
_ABSENT = ("", " ? ", "NA", "n/a", "#N/A", "Null", "NaN", "None")
# Cells at the edge of what each type reads, on both sides.
_WRITTEN = {
    "number": (" +1.50 ", "1e1", "50k", "12%", "$1,000.00", "1e999", "inf", "-Infinity", "-nan", "0x10", "\t1", "true"),
    "boolean": ("TRUE", " 0 ", "yes", "2"),
    "date": ("2020-02-29T10:00", "2020-02-30", "2020-02-29x", "2020-02-29 noon", "29/02/2020", "0000-01-01"),
    "timestamp": tuple(
        f"2020-02-29{time}"
        for time in ("", "T10:00Z", " 10:00:59.9 +0530", "T24:00", "T10", " 10:00.5", " 10:00:00+5", " 10:00 CET")
    ),
}
_OFFSETS = ("", "Z", "+05:30", "-0330", " +01")


class Probes(NamedTuple):
    rows: list[Row]
    # Rows whose cells are all text, as in a raw table.
    written: list[dict[str, str | None]]
    # How many tests the sample left out.
    skipped_tests: int


# A row that reaches a rule or a node, and the tests that it meets there.
_Site = tuple[Row, Sequence[Condition]]


def probes_for(program: Program, reaching: Sequence[Row] = (), engine_types: Sequence[str] = ()) -> Probes:
    """`reaching` are the rows of a file's tests, and others that are known to reach the rules of `Steps`.

    Inputs of the `engine_types` get no oddly written cells, since the export does not parse them.
    """
    inputs = {column.name: column for column in program.inputs}
    sites = list(_sites(program, reaching))
    rows = [row for row, _ in sites]
    tests = [(row, test) for row, own in sites for test in own]
    probed = tests if len(tests) <= MOST_TESTS else random.Random(0).sample(tests, MOST_TESTS)
    if not isinstance(program.output, Lookup | Steps) and probed:
        rows = [row for row, _ in probed]
    for row, test in probed:
        rows += ({**row, test.column: value} for value in (*_beside(test.values), None))
    zeroed = program.decider.zero_is_missing if isinstance(program.decider, Descend) else ()
    written: list[Row] = []
    for at, column in enumerate(inputs.values()):
        # Where the column is first tested, so that its odd values can make a difference.
        row = next((row for row, test in tests if test.column == column.name), rows[0])
        odd = [*_oddities(column, program.header.missing), *(_ZEROS if at in zeroed else ())]
        rows += ({**row, column.name: value} for value in odd)
        if column.type not in engine_types:
            written += ({**row, column.name: text} for text in _written(column, program.header.missing))
    # Of two unreadable cells, the first is the row's problem.
    written.append(dict.fromkeys(inputs, _UNSEEN))
    written += _zoned(program, rows[0])
    whole = (tuple(row.get(name) for name in inputs) for row in (*rows, {}))
    return Probes(
        [dict(zip(inputs, cells, strict=True)) for cells in dict.fromkeys(whole)],
        [{name: None if row.get(name) is None else str(text_of(row[name])) for name in inputs} for row in written],
        len(tests) - len(probed),
    )


def within_assumptions(rows: Iterable[Row], program: Program, *, plain: bool, in_range: bool) -> list[Row]:
    """Plain SQL needs text as the model spells it. `in_range`, no number is so small that dividing overflows."""
    texts = (each for each in program.inputs if plain and each.is_text)
    vocabularies: Mapping[str, Vocabulary] = {each.name: Vocabulary.of(each, program.header.missing) for each in texts}

    def fitted(name: str, value: Value | None) -> Value | None:
        if in_range and isinstance(value, float) and 0 < abs(value) < sys.float_info.min:
            return math.copysign(sys.float_info.epsilon, value)
        if not (isinstance(value, str) and (vocabulary := vocabularies.get(name))):
            return value
        text = value.strip(" ")
        if (meant := vocabulary.read(text)) is None:
            return text if vocabulary.is_closed else None
        is_marker = text in vocabulary.markers or (vocabulary.is_closed and text.lower() in USUAL_MARKERS)
        return meant or (text if is_marker else None)

    return [{name: fitted(name, value) for name, value in row.items()} for row in rows]


def _sites(program: Program, reaching: Sequence[Row]) -> Iterable[_Site]:
    match decider := program.decider:
        case Steps():
            return _step_sites(program, decider, reaching)
        case FirstMatch():
            return chain(((row, ()) for row in reaching), _rule_sites(program, decider))
        case Nearest():
            return _training_sites(program.inputs, decider)
        case Descend():
            sites = (_node_sites(nodes, program.inputs, program.header.missing) for nodes in decider.trees)
            if isinstance(program.output, Lookup):
                return next(sites)
            # Trees repeat one another's tests, and each is probed where it first stands.
            first: dict[Sequence[Condition], Row] = {}
            for row, tests in chain.from_iterable(sites):
                first.setdefault(tests, row)
            return [(row, tests) for tests, row in first.items()]
        case _:
            assert_never(decider)


def _step_sites(program: Program, steps: Steps, reaching: Sequence[Row]) -> Iterator[_Site]:
    """Each test of an input is probed on a row that reaches its rule, where there is one."""
    run, inputs = row_function(program, steps, ()), {each.name for each in program.inputs}
    reached: dict[tuple[str, str], Row] = {}
    for row in reaching:
        yield row, ()
        for name, held in run(row)[1].items():
            reached |= {
                (name, rule): row
                for rule in (held if isinstance(held, list) else [held])
                if (name, rule) not in reached
            }
    for step in steps.steps:
        places = [(reaching[0], step.precondition)] if isinstance(step, Requirement) else []
        for name, listing in listings_of(step).items():
            places += [(reached.get((name, each.name), reaching[0]), each.precondition) for each in listing.branches]
        yield from ((row, [each for each in term if each.column in inputs]) for row, terms in places for term in terms)


def _rule_sites(program: Program, decider: FirstMatch) -> Iterator[_Site]:
    rules = [Branch(str(at), each, ()) for at, each in enumerate(decider.preconditions)]
    model = SolverList.of(rules, solver_columns(program.header, {}))
    try:
        space = Space([model])
    except Undecided:
        yield {}, [test for rule in model.rules for test in rule.conditions]
        return
    boxed, solver = BoxedList(space, model), Solver(space)
    above: list[int] = []
    for terms in (*decider.preconditions, ((),)):
        for term in terms:
            box = next(iter(boxed.boxes((term,))), None)
            reached = box or space.everything
            solver.next_question()
            with suppress(Undecided):
                reached = solver.outside(reached, above) or reached
            yield space.row(reached, whole=True), term
            above += [box] if box else []


def _node_sites(nodes: Nodes, inputs: Sequence[Input], markers: Sequence[str]) -> Iterator[_Site]:
    tests = {node: nodes.condition(node, inputs, left=True) for node in nodes.inner.tolist()}
    hidden = {column.name: marker_values(column.type, markers) for column in inputs}
    named = {name: [*values] for name, values in hidden.items()}
    for test in tests.values():
        named[test.column] += test.values
    axes = {column.name: Axis(column.type, named[column.name]) for column in inputs}
    missing = {name: axis.listing(hidden[name]) | axis.missing for name, axis in axes.items()}

    def example(name: str, mask: int) -> Value | None:
        ordinary = mask & ~missing[name]
        return axes[name].value(ordinary & -ordinary) if ordinary else None

    # For each column, the values that reach the node, and one of them.
    masks = {name: axis.full for name, axis in axes.items()}
    pending = [(0, masks, {name: example(name, mask) for name, mask in masks.items()})]
    while pending:
        node, masks, row = pending.pop()
        yield row, (tests[node],) if node in tests else ()
        if node in tests:
            name = tests[node].column
            left = axes[name].passing(tests[node], missing[name])
            for child, mask in ((nodes.left[node], masks[name] & left), (nodes.right[node], masks[name] & ~left)):
                if mask:
                    pending.append((int(child), {**masks, name: mask}, {**row, name: example(name, mask)}))


def _training_sites(inputs: Sequence[Input], nearest: Nearest) -> Iterator[_Site]:
    def value(column: Input, cell: float) -> Value | None:
        if math.isnan(cell):
            return None
        return as_date(cell) if column.type == "date" else cell if column.is_ordered else column.values[int(cell)]

    for cells in nearest.columns.T[:: -(-len(nearest.answers) // _TRAINING_ROWS)].tolist():
        yield {each.name: value(each, cell) for each, cell in zip(inputs, cells, strict=True)}, ()


def _beside(values: Iterable[Value]) -> Iterator[Value]:
    for value in values:
        yield value
        if isinstance(value, bool):
            yield not value
        elif isinstance(value, str):
            yield from (f" {value} ", value.swapcase(), _UNSEEN)
        elif isinstance(value, datetime):
            with suppress(OverflowError):
                yield from (value - timedelta(seconds=1), value + timedelta(seconds=1))
        elif isinstance(value, date):
            days = (value.toordinal() - 1, value.toordinal() + 1)
            yield from (date.fromordinal(day) for day in days if 1 <= day <= date.max.toordinal())
        else:
            yield from (math.nextafter(value, -math.inf), math.nextafter(value, math.inf))


def _oddities(column: Input, markers: Sequence[str]) -> list[Value | None]:
    unusual: list[Value] = []
    if column.is_text:
        unusual = [_UNSEEN, "N/A", *(column.values if column.is_closed else ())]
        for value in sorted(Vocabulary.of(column, markers).values, key=lambda each: (each.isascii(), each))[
            :_RESPELLED
        ]:
            unusual += [value.upper(), f"\t{value.lower()}\xa0\u200b", unicodedata.normalize("NFD", value)]
    elif column.type == "boolean":
        unusual = [False, True]
    else:
        unusual = [math.nan, math.inf, -math.inf] if column.type == "number" else []
        unusual += _beside(column.values[:_RESPELLED]) if column.is_closed or column.whole else ()
    return [None, *marker_values(column.type, (*markers, *column.missing)), *unusual]


def _written(column: Input, markers: Sequence[str]) -> list[str]:
    own = [text for each in (*markers, *column.missing) for text in (f" {each} ", each.swapcase())]
    return [*_ABSENT, "#REF!", "\u3000", *own, *_WRITTEN.get(column.type, ())]


def _zoned(program: Program, row: Row) -> Iterator[Row]:
    """Timestamps that meet, on clocks an hour apart, so that their offsets settle which is first."""
    offsets = program.output.offsets if isinstance(program.output, Steps) else {}
    for first, second in permutations(offsets, 2):
        for own, other in product(_OFFSETS, repeat=2):
            yield {**row, first: f"2020-02-29T10:00{own}", second: f"2020-02-29 11:00:00{other}"}
