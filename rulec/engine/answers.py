"""What any kind of model says about each row of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.rules import decide
from rulec.engine.sums import ordered_sum
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel
from rulec.ir.outputs import require_classes, require_rules
from rulec.ir.rules import Outcome, RuleList, probabilities
from rulec.ir.trees import Forest, Tree


@dataclass(frozen=True, eq=False)
class Decided:
    """The answers of a rule list or a tree: each row gets one of its outcomes."""

    model: RuleList | Tree
    outcomes: tuple[Outcome, ...]
    # Indices into `outcomes` and `model.names`.
    decisions: NDArray[np.intp]

    def predicted(self) -> NDArray[Any]:
        """Each row's number, or its class as an index into `model.classes`."""
        index = {label: at for at, label in enumerate(self.model.classes)}
        return np.array([index[each.label] if index else float(each.label) for each in self.outcomes])[self.decisions]

    def labels(self) -> NDArray[Any]:
        return _typed([outcome.label for outcome in self.outcomes])[self.decisions]

    def probabilities(self) -> NDArray[np.float64]:
        require_classes(self.model)
        return np.array([probabilities(outcome, self.model.classes) for outcome in self.outcomes])[self.decisions]

    def names(self) -> NDArray[np.object_]:
        return np.array(self.model.names, object)[self.decisions]


@dataclass(frozen=True, eq=False)
class Voted:
    """The answers of a forest or of neighbours."""

    model: Forest | Knn
    # A column for each class or, for regression, one with the mean.
    votes: NDArray[np.float64]

    def predicted(self) -> NDArray[Any]:
        return self.votes.argmax(axis=1) if self.model.classes else self.votes[:, 0]

    def labels(self) -> NDArray[Any]:
        return _typed(list(self.model.classes))[self.predicted()] if self.model.classes else self.predicted()

    def probabilities(self) -> NDArray[np.float64]:
        require_classes(self.model)
        if isinstance(self.model, Forest) and self.model.shares:
            return self.votes
        return self.votes / ordered_sum(self.votes.T)[:, None]

    def names(self) -> NDArray[np.object_]:
        return np.array(require_rules(self.model).names)


def answer(model: AnyModel, table: Table, jobs: int = 1) -> Decided | Voted:
    """The compiled searches are imported on use, so that a rule list never pays for them."""
    if isinstance(model, RuleList):
        return Decided(model, model.outcomes, decide(model, table))
    if isinstance(model, Knn):
        from rulec.engine.knn import neighbours_of, votes_among

        return Voted(model, votes_among(model, neighbours_of(model, table, jobs)))
    from rulec.engine.trees import leaves_of, votes_of

    if isinstance(model, Forest):
        return Voted(model, votes_of(model, table, jobs))
    return Decided(model, model.outcomes, np.searchsorted(model.nodes.leaves, leaves_of(model, table)))


def _typed(labels: list[Any]) -> NDArray[Any]:
    # Fixed-width text would cost the longest label's size on every row.
    return np.array(labels, object if isinstance(labels[0], str) else None)
