"""How much each input matters to a model on a table: what it loses when that column is shuffled."""

from dataclasses import replace

import numpy as np

from rulec.analysis.truth import Truth
from rulec.data.table import Table
from rulec.engine.answers import answer
from rulec.ir.knn import Knn
from rulec.ir.models import AnyModel

# A larger table is sampled, and a smaller one repeated. Neighbours are costly to find.
_ROWS, _ROWS_FOR_NEIGHBOURS = 10_000, 500


def importance(model: AnyModel, table: Table, truth: Truth) -> list[tuple[str, float]]:
    """For each input, greatest first: the fall in accuracy, or the rise in RMSE."""
    rng = np.random.default_rng(0)
    rows = np.resize(rng.permutation(table.row_count), _ROWS_FOR_NEIGHBOURS if isinstance(model, Knn) else _ROWS)
    sample, truth = table.take(rows), replace(truth, values=truth.values[rows])

    def loss(on: Table) -> float:
        mean = float(truth.losses(answer(model, on).predicted()).mean())
        return mean if truth.classes else mean**0.5

    whole, order = loss(sample), rng.permutation(len(rows))
    rises = [
        (name, loss(replace(sample, columns={**sample.columns, name: column.take(order)})) - whole)
        for name, column in sample.columns.items()
    ]
    return sorted(rises, key=lambda pair: -pair[1])
