"""The limit on how many pieces one text is joined from."""

from collections.abc import Iterable, Mapping

from rulec.dsl.errors import LimitError
from rulec.ir.formulas import Formula, Operation, Reference
from rulec.ir.steps import Step, Use, columns_written, formulas_of
from rulec.ir.syntax import HEAD, Span
from rulec.limits import MAX_JOINED


def check_joins(steps: Iterable[Step]) -> None:
    pieces: dict[str, int] = {}
    for step in steps:
        if _count(step, pieces) > MAX_JOINED:
            message = f"A text may be joined from at most {MAX_JOINED:,} pieces, counting those of the names in it."
            raise LimitError(step.written.spans.get(HEAD, Span(0, 0)), message)


def _count(step: Step, pieces: dict[str, int]) -> int:
    """The most in any text of the step. `pieces` gains its names."""
    most = max((_pieces(each, pieces) for each in formulas_of(step)), default=1)
    if isinstance(step, Use) and step.model.kind == "rules":
        own = {name: _pieces(each, pieces) for name, each in step.given}
        most = max([most, *(_count(each, own) for each in step.model.steps)])
    if most > 1:
        pieces |= {each.name: most for each in columns_written(step) if each.type == "text"}
    return most


def _pieces(formula: Formula | None, known: Mapping[str, int]) -> int:
    if isinstance(formula, Operation):
        return (sum if formula.operator == "&" else max)(_pieces(each, known) for each in formula.operands)
    return known.get(formula.name, 1) if isinstance(formula, Reference) else 1
