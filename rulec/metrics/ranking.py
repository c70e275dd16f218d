"""How well probabilities rank the rows of two classes, and how true they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.metrics.uncertainty import Placements, auc_interval, difference_interval

# Log loss takes probabilities to be at least this far from 0 and 1, so that one row cannot make it infinite.
LEAST_PROBABILITY = 1e-6
# The riskiest shares of the rows, for the gains table.
_TOP_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def log_losses(positive: NDArray[np.bool_], risk: NDArray[np.float64]) -> NDArray[np.float64]:
    clipped = np.clip(risk, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.asarray(-np.log(np.where(positive, clipped, 1 - clipped)))


def placements(positive: NDArray[np.bool_], risk: NDArray[np.float64]) -> Placements | None:
    """The mean of either part is the AUC. None where the rows are all of one class."""
    bad, good = risk[positive], risk[~positive]
    return (_share_below(bad, good), 1 - _share_below(good, bad)) if len(bad) and len(good) else None


def gini_of(positive: NDArray[np.bool_], risk: NDArray[np.float64]) -> tuple[float, list[float]] | None:
    """With its interval."""
    places = placements(positive, risk)
    return places and (2 * float(places[0].mean()) - 1, [2 * end - 1 for end in auc_interval(places)])


def ks_of(positive: NDArray[np.bool_], risk: NDArray[np.float64]) -> tuple[float, list[float]] | None:
    """With the interval of the gap at the cut where it is widest."""
    if positive.all() or not positive.any():
        return None
    levels = np.unique(risk)
    below = [np.searchsorted(np.sort(risk[each]), levels, "right") for each in (positive, ~positive)]
    at = int(np.abs(below[0] / below[0][-1] - below[1] / below[1][-1]).argmax())
    low, high = sorted(((int(each[at]), int(each[-1])) for each in below), key=lambda pair: pair[0] / pair[1])
    return high[0] / high[1] - low[0] / low[1], [max(end, 0.0) for end in difference_interval(high, low)]


def _share_below(values: NDArray[np.float64], others: NDArray[np.float64]) -> NDArray[np.float64]:
    ranked = np.sort(others)
    return (np.searchsorted(ranked, values, "left") + np.searchsorted(ranked, values, "right")) / (2 * len(others))


class RankScores:
    """Added up a batch at a time, as the weight of each class at each probability of the first class."""

    def __init__(self) -> None:
        self._levels = np.empty((0, 2))
        self._weights = np.empty((0, 2))

    def add(self, dataset: Dataset, probabilities: NDArray[np.float64]) -> None:
        known = len(self._levels)
        every = np.concatenate([self._levels, probabilities])
        _, first, level = np.unique(every[:, 0], return_index=True, return_inverse=True)
        weights = np.zeros((len(first), 2))
        weights[level[:known]] = self._weights
        np.add.at(weights, (level[known:], dataset.y), dataset.row_weights())
        self._levels, self._weights = every[first], weights

    def steps(self, positive: int) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """From the riskiest down: each probability of the class, and the weight of its rows and the other's there."""
        order = np.argsort(-self._levels[:, positive], kind="stable")
        return self._levels[order, positive], self._weights[order, positive], self._weights[order, 1 - positive]

    def headline(self, positive: int) -> dict[str, Any]:
        """AUC, KS and the gains are None where the rows are all of one class. Tied rows are shared out evenly."""
        risk, bad, good = self.steps(positive)
        lost = bad @ log_losses(np.ones(1, np.bool_), risk) + good @ log_losses(np.zeros(1, np.bool_), risk)
        report = {"auc": None, "ks": None, "log_loss": float(lost / (bad + good).sum()), "gains": None}
        if not (bad.any() and good.any()):
            return report
        caught, flagged = np.cumsum(bad) / bad.sum(), np.cumsum(bad + good) / (bad + good).sum()
        rate = bad.sum() / (bad + good).sum()
        tops = zip(
            _TOP_SHARES, np.interp(_TOP_SHARES, np.append(0, flagged), np.append(0, caught)).tolist(), strict=True
        )
        return report | {
            "auc": float(good @ (caught - bad / bad.sum() / 2) / good.sum()),
            "ks": float(np.abs(caught - np.cumsum(good) / good.sum()).max()),
            "gains": [
                {"share": top, "caught": got, "rate": float(rate * got / top), "lift": got / top} for top, got in tops
            ],
        }


def rank_headline(dataset: Dataset, probabilities: NDArray[np.float64] | None) -> dict[str, Any]:
    """Of rows that are all in memory. Empty unless there are two classes, and some weight."""
    if probabilities is None or len(dataset.classes) != 2 or not dataset.row_weights().any():
        return {}
    scores = RankScores()
    scores.add(dataset, probabilities)
    return {"positive": dataset.classes[dataset.positive_class], **scores.headline(dataset.positive_class)}
