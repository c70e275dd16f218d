"""Measures the facts of any list afresh. Nothing else about it changes."""

import numpy as np
from numpy.typing import NDArray

from rulec.engine.rules import decide
from rulec.ir.rules import Outcome, RuleList
from rulec.pipeline.refit_evidence import Bits, Evidence


def with_facts(model: RuleList, evidence: Evidence) -> RuleList:
    """Accuracy describes all the rows that meet a rule, and the other facts those that it decides."""
    decisions = decide(model, evidence.table)
    rules = tuple(
        rule.model_copy(
            update={"outcome": _measured(rule.outcome, evidence.holding(rule.precondition), decisions == at, evidence)}
        )
        for at, rule in enumerate(model.rules)
    )
    left = decisions == len(rules)
    otherwise = _measured(model.otherwise, np.packbits(left), left, evidence)
    if model.otherwise.accuracy is None:
        otherwise = otherwise.model_copy(update={"accuracy": None})
    return RuleList(header=model.header, rules=rules, otherwise=otherwise, written=model.written)


def _measured(outcome: Outcome, meeting: Bits, decided: NDArray[np.bool_], evidence: Evidence) -> Outcome:
    label, truth = outcome.label, evidence.truth
    losses = evidence.losses(label)
    if not truth.classes:
        weight = evidence.weights[decided].sum()
        rmse = float(f"{np.sqrt(losses[decided].sum() / weight):.4g}") if weight else None
        return Outcome(label=label, rmse=rmse, rows=int(decided.sum()))
    counts = zip(truth.classes, np.bincount(truth.values[decided]).tolist(), strict=False)
    accuracy = round(evidence.merit(meeting, losses), 3) if meeting.any() else None
    return Outcome(label=label, accuracy=accuracy, counts=tuple(pair for pair in counts if pair[1]))
