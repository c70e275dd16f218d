"""What a Program says about each row of a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.engine.links import linked
from rulec.engine.sums import ordered_sum
from rulec.ir.outputs import require_classes
from rulec.ir.program import Lookup, Margins, MeanShares, Program
from rulec.ir.rules import probabilities


@dataclass(frozen=True, eq=False)
class Decided:
    """The result of a `Lookup`: each row gets one of its outcomes."""

    program: Program
    lookup: Lookup
    # Indices into the lookup's outcomes and names.
    decisions: NDArray[np.intp]

    def predicted(self) -> NDArray[Any]:
        """Each row's number, or its class as an index into `program.classes`."""
        index = {label: at for at, label in enumerate(self.program.classes)}
        by_outcome = [index[each.label] if index else float(each.label) for each in self.lookup.outcomes]
        return np.array(by_outcome)[self.decisions]

    def labels(self) -> NDArray[Any]:
        return _typed([outcome.label for outcome in self.lookup.outcomes])[self.decisions]

    def probabilities(self) -> NDArray[np.float64]:
        require_classes(self.program)
        return np.array([probabilities(each, self.program.classes) for each in self.lookup.outcomes])[self.decisions]

    def names(self) -> NDArray[np.object_]:
        return np.array(self.lookup.names, object)[self.decisions]


@dataclass(frozen=True, eq=False)
class Voted:
    """The result of an `Aggregate`."""

    program: Program
    # A column for each class or, for regression, one with the mean or the margin.
    votes: NDArray[np.float64]

    def predicted(self) -> NDArray[Any]:
        output, classes = self.program.output, self.program.classes
        numbers = linked(self.votes, output.link) if isinstance(output, Margins) and not classes else self.votes
        return numbers.argmax(axis=1) if classes else numbers[:, 0]

    def labels(self) -> NDArray[Any]:
        return _typed(list(self.program.classes))[self.predicted()] if self.program.classes else self.predicted()

    def probabilities(self) -> NDArray[np.float64]:
        require_classes(self.program)
        if isinstance(self.program.output, Margins):
            return linked(self.votes, self.program.output.link)
        if isinstance(self.program.output, MeanShares):
            return self.votes
        return self.votes / ordered_sum(self.votes.T)[:, None]


def _typed(labels: list[Any]) -> NDArray[Any]:
    # Fixed-width text would cost the longest label's size on every row.
    return np.array(labels, object if isinstance(labels[0], str) else None)
