"""The class counts that a rule file shows beside each rule."""

import numpy as np

from rulec.data.table import Labels, Table
from rulec.engine.rules import decide
from rulec.ir.rules import RuleList


def with_counts(model: RuleList, table: Table, labels: Labels) -> RuleList:
    """The same list, with the true classes of the rows that each rule decides or, for regression, their number."""
    shape = len(model.outcomes), len(labels.classes) or 1
    counts = np.bincount(decide(model, table) * shape[1] + labels.codes, minlength=shape[0] * shape[1]).reshape(shape)
    *outcomes, otherwise = (
        outcome.model_copy(
            update={"counts": tuple((labels.classes[at], int(row[at])) for at in row.nonzero()[0]) or None}
            if labels.classes
            else {"rows": int(row[0])}
        )
        for outcome, row in zip(model.outcomes, counts, strict=True)
    )
    rules = tuple(rule.model_copy(update={"outcome": new}) for rule, new in zip(model.rules, outcomes, strict=True))
    return RuleList(header=model.header, rules=rules, otherwise=otherwise, written=model.written)
