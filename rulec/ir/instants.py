"""Two timestamps that both have offsets are compared and subtracted as instants.

A timestamp's value is the time on its own clock. So where two inputs meet, each one's offset is read as a number of its
own: the seconds by which that clock is ahead of UTC, or missing. `days` gets the two as its third and fourth operands.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rulec.ir.formulas import Constant, Formula, Missing, Operation, Reference, is_relation, names_in, type_of_formula
from rulec.ir.schema import Input, apart_from
from rulec.ir.steps import Decision, Let, Step, names_read, needed_steps, with_formulas

_NONE = Missing("number")


def with_offsets(
    steps: Sequence[Step], inputs: Sequence[Input], columns: Mapping[str, Input]
) -> tuple[Sequence[Step], dict[str, str], Mapping[str, Input]]:
    """The steps; by input, the name under which they expect its offset; and the columns with those that they gain."""
    stamps = [each.name for each in inputs if each.type == "timestamp"]
    if len(stamps) < 2:
        return steps, {}, columns
    rewriter = _Rewriter(columns, stamps)
    for step in steps:
        rewriter.add(step)
    kept = needed_steps(rewriter.steps, needed := set(columns))
    read = dict.fromkeys(name for step in kept for name in names_read(step))
    sources = {name: stamp for stamp in stamps for name in names_in(rewriter.offsets[stamp])}
    offsets = {sources[name]: name for name in read if name in sources}
    return kept, offsets, {name: each for name, each in rewriter.columns.items() if name in needed}


class _Rewriter:
    def __init__(self, columns: Mapping[str, Input], stamps: Sequence[str]) -> None:
        self.columns, self.steps = dict(columns), list[Step]()
        # By the name of a timestamp.
        self.offsets: dict[str, Formula] = {name: Reference(self._column(name).name) for name in stamps}

    def add(self, step: Step) -> None:
        step = with_formulas(step, self._rewritten)
        if isinstance(step, Decision):
            # A result's offset depends on the rule that gave it, and so is one more result.
            places = [at for at, each in enumerate(step.outputs) if each.type == "timestamp"]
            added = [self._column(step.names[at]) for at in places]
            self.offsets |= {step.names[at]: Reference(each.name) for at, each in zip(places, added, strict=True)}
            branches = (
                replace(each, results=(*each.results, *(self._offset(each.results[at]) for at in places)))
                for each in step.branches
            )
            step = replace(step, outputs=(*step.outputs, *added), branches=tuple(branches))
        self.steps.append(step)
        if isinstance(step, Let) and step.column.type == "timestamp":
            if isinstance(offset := self._offset(step.formula), Operation):
                column = self._column(step.name)
                self.steps.append(Let(name=column.name, column=column, formula=offset))
                offset = Reference(column.name)
            self.offsets[step.name] = offset

    def _column(self, stamp: str) -> Input:
        name = apart_from(self.columns, f"{stamp} offset", " ")
        self.columns[name] = Input(name=name, type="number")
        return self.columns[name]

    def _offset(self, stamp: Formula | None) -> Formula:
        match stamp:
            case Reference(name):
                return self.offsets.get(name, _NONE)
            case Operation("if", (test, first, second)):
                return _chosen(test, self._offset(first), self._offset(second))
            case Operation("??", (first, second)):
                return _chosen(Operation("is missing", (first,)), self._offset(second), self._offset(first))
        return _NONE

    def _rewritten(self, formula: Formula) -> Formula:
        if not isinstance(formula, Operation):
            return formula
        formula = replace(formula, operands=tuple(map(self._rewritten, formula.operands)))
        if formula.operator != "days" and not is_relation(formula.operator):
            return formula
        stamps = (each for each in formula.operands if type_of_formula(each, self.columns) == "timestamp")
        if len(offsets := [each for each in dict.fromkeys(map(self._offset, stamps)) if each != _NONE]) < 2:
            return formula
        days = Operation("days", (*formula.operands, *offsets))
        return Operation(formula.operator, (days, Constant(0.0))) if is_relation(formula.operator) else days


def _chosen(test: Formula, first: Formula, second: Formula) -> Formula:
    return first if first == second else Operation("if", (test, first, second))
