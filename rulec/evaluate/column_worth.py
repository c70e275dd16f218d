"""`rulec screen`: each column's worth for telling two classes apart, before any model."""

import numpy as np
from numpy.typing import NDArray

from rulec.data.dataset import Dataset
from rulec.data.table import Column
from rulec.errors import RulecError
from rulec.evaluate.segments import span_text
from rulec.learning.evidence import coarse_bins, likeness, profile_of, weights_of_evidence
from rulec.learning.goal import require_two_classes, risks_of
from rulec.learning.periods import fleeting_columns
from rulec.learning.protected import trait_of
from rulec.learning.screening import leaking_columns, passing_columns
from rulec.learning.shapes import Shape, shape_of
from rulec.limits import MAX_SCREENED_COLUMNS
from rulec.results import ColumnWorth, EvidenceBin, Likeness, Screening

# Strong honest predictors, such as present arrears, reach about 1.
_TOO_GOOD = 2.0
# So is a bin of nothing but bad rows, with this many of them and this share of all, where they are the minority.
_PURE, _PURE_ROWS, _PURE_SHARE = 0.99, 20, 0.1


def screening_of(dataset: Dataset) -> Screening:
    require_two_classes(dataset, "rulec screen")
    columns = dataset.table.columns
    if len(columns) > MAX_SCREENED_COLUMNS:
        raise RulecError(f"There are {len(columns):,} columns to screen; the limit is {MAX_SCREENED_COLUMNS:,}.")
    risks, weights = risks_of(dataset, dataset.positive_class), dataset.row_weights()
    # Weights are scaled to a mean of 1, so that they add up to rows.
    weights = weights / weights.mean()
    leaks, passing, fleeting = leaking_columns(dataset), passing_columns(dataset), fleeting_columns(dataset)
    twins, found = _twins(dataset), list[ColumnWorth]()
    for name, column in columns.items():
        shape = None
        if column.is_ordered or column.type == "ordered":
            numbers = np.where(column.missing(), np.nan, column.values)
            shape = shape_of(numbers, risks, weights, has_codes=column.type == "number")
        bins, value = _evidence(column, shape.codes if shape else (), risks, weights)
        cautions = [f"looks like {kind}" for kind in (passing.get(name), trait_of(name, column)) if kind]
        found.append(
            {
                "name": name,
                "type": column.type,
                "information_value": value,
                "trend": shape and _trend(shape),
                "missing": float(np.average(column.missing(), weights=weights)),
                "twin": twins.get(name),
                "leak": name in leaks or value >= _TOO_GOOD or _has_pure_bin(bins, risks),
                "cautions": [*cautions, *([fleeting[name]] if name in fleeting else [])],
                "bins": bins,
            }
        )
    return {
        "target": dataset.target,
        "positive": dataset.classes[dataset.positive_class],
        "rows": len(dataset),
        "rate": float(np.average(risks, weights=weights)),
        "columns": sorted(found, key=lambda each: -each["information_value"]),
    }


def _evidence(
    column: Column, codes: tuple[float, ...], risks: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[list[EvidenceBin], float]:
    places, kinds = coarse_bins(column, codes)
    good, bad = (np.bincount(places, weights * each).astype(np.float64) for each in (1 - risks, risks))
    evidence, value = weights_of_evidence(good, bad)
    bins: list[EvidenceBin] = []
    for at, kind in enumerate(kinds):
        own = column.values[places == at]
        bins.append(
            {
                "bin": {"others": "all others", "missing": "missing"}.get(kind) or span_text(column, own),
                "kind": kind,
                "rows": len(own),
                "positives": int(risks[places == at].sum()),
                "rate": float(bad[at] / (good[at] + bad[at])),
                "weight_of_evidence": float(evidence[at]),
            }
        )
    return bins, value


def _has_pure_bin(bins: list[EvidenceBin], risks: NDArray[np.float64]) -> bool:
    fewest = max(_PURE_ROWS, _PURE_SHARE * risks.sum())
    return bool(risks.mean() <= 0.5) and any(each["rate"] >= _PURE and each["positives"] >= fewest for each in bins)


def _trend(shape: Shape) -> str:
    if shape.turn is not None:
        return "peak" if shape.before_turn > 0 else "valley"
    return {1: "up", -1: "down", 0: "flat"}[shape.direction]


def _twins(dataset: Dataset) -> dict[str, Likeness]:
    names, profiles = list(dataset.table.columns), list(map(profile_of, dataset.table.columns.values()))
    alike = np.zeros((len(names), len(names)))
    for one, other in zip(*np.triu_indices(len(names), 1), strict=True):
        alike[one, other] = alike[other, one] = likeness(profiles[one], profiles[other])
    return {
        name: {"name": names[own.argmax()], "likeness": float(own.max())}
        for name, own in zip(names, alike, strict=True)
        if own.any()
    }
