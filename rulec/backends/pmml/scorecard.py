"""A score's factors as `Characteristics`, whose reason codes come out as rulec's reasons do."""

from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from xml.etree.ElementTree import Element

from rulec.backends.pmml.conditions import Conditions, compound
from rulec.backends.pmml.markup import literal, refusal
from rulec.backends.xml_text import element
from rulec.errors import quoted
from rulec.ir.steps import Factor, Score

_NUDGES = (Decimal(), *(Decimal(10) ** power for power in range(-12, -6)))


def characteristics(score: Score, conditions: Conditions, gate: Sequence[Element]) -> Element:
    """A row on which no line of a factor holds has no score, so the first factor's lines have the `gate`."""
    _require_own_reasons(score.factors)
    made: list[Element] = []
    for factor, baseline in zip(score.factors, baselines(score), strict=True):
        lines = []
        for branch, points in zip(factor.branches, factor.points, strict=True):
            tests = [conditions.predicate(branch.precondition)] if branch.precondition else []
            test = compound("and", tests if made else [*gate, *tests])
            lines.append(element("Attribute", test, partialScore=literal(points), reasonCode=branch.because))
        name = factor.name
        made.append(element("Characteristic", *lines, name=name, reasonCode=name, baselineScore=literal(baseline)))
    return element("Characteristics", *made)


def baselines(score: Score) -> list[float]:
    """Each factor's average, or else its best points, less as little as it takes to keep the order of reasons.

    An engine subtracts in doubles, which breaks ties at random, and JPMML gives a reason for a shortfall of zero.
    """
    marks = [each.baseline for each in score.factors]
    for nudge in _NUDGES:
        lowered = [float(mark - nudge * place) for place, mark in enumerate(marks, 1)]
        if _ranks_alike(score.factors, lowered):
            return lowered
    raise refusal(f"the reasons of {quoted(score.name)}, whose shortfalls are too close to keep their order")


def _ranks_alike(factors: Sequence[Factor], marks: Sequence[float]) -> bool:
    # Each line's shortfall on paper and in doubles. In both, a tie goes to the earlier factor.
    lines = sorted(
        ((short, -at), (mark - points, -at))
        for at, (factor, mark) in enumerate(zip(factors, marks, strict=True))
        for short, points in zip(factor.shortfalls, factor.points, strict=True)
    )
    reasons = [computed for (short, _), computed in lines if short]
    is_silent = all(computed < 0 for (short, _), (computed, _) in lines if not short)
    return is_silent and all(each > 0 for each, _ in reasons) and all(a <= b for a, b in pairwise(reasons))


def _require_own_reasons(factors: Sequence[Factor]) -> None:
    given = {reason for factor in factors for reason in factor.reasons}
    owners: dict[str, str] = {}
    for factor in factors:
        for code in (branch.because or factor.name for branch in factor.branches):
            if code in given and (owner := owners.setdefault(code, factor.name)) != factor.name:
                raise refusal(
                    f"the reason {quoted(code)} in both {quoted(owner)} and {quoted(factor.name)}",
                    "PMML would add their shortfalls into one, so give each factor its own wording.",
                )
