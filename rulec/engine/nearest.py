"""`Nearest`: an exact search of every stored row, in bounded memory."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.matrix import cells_of, row_blocks
from rulec.ir.program import FARTHEST, NEAREST, SUM_BLOCK, Nearest
from rulec.ir.schema import Input
from rulec.jit import kernel, step
from rulec.workers import in_parallel

# A tile of training rows stays in the processor's cache while this many rows are compared with it.
_TILE, _ROWS_AT_ONCE = 256, 256
# Inputs are added this many to a pass over the tile, which saves reading and writing the sums between them.
_FUSED = 4


class Neighbours(NamedTuple):
    """For each row, its k nearest training rows, nearest first."""

    rows: NDArray[np.int64]
    # The sums of the inputs' terms: the distance, or its square where it is Euclidean.
    sums: NDArray[np.float64]


class LeftOut(NamedTuple):
    """For each row of a table: the training row that it is and must not meet, and the factors to compare it by."""

    rows: NDArray[np.intp]
    factors: NDArray[np.float64]


def neighbours_of(
    nearest: Nearest, inputs: Sequence[Input], table: Table, jobs: int = 1, left_out: LeftOut | None = None
) -> Neighbours:
    tiles = _tiled(nearest.columns)
    # Codes that differ do so by 1 or more. Padding, all zeros, adds nothing.
    caps = _padded(np.array([np.inf if column.is_ordered else 0.5 for column in inputs]))

    def search(rows: slice) -> Neighbours:
        cells = cells_of(table, inputs, rows)
        factors = np.broadcast_to(nearest.factors, cells.shape) if left_out is None else left_out.factors[rows]
        found = Neighbours(np.full((len(cells), nearest.k), -1), np.full((len(cells), nearest.k), np.inf))
        itself = np.full(len(cells), -1) if left_out is None else left_out.rows[rows]
        compared = (tiles, len(nearest.answers), _padded(cells), _padded(factors), caps, nearest.euclidean)
        _search(*compared, itself, found.rows, found.sums, np.empty(_TILE), np.empty(_TILE))
        return found

    parts = in_parallel(search, row_blocks(table.row_count, _ROWS_AT_ONCE, jobs), jobs)
    return Neighbours(*map(np.concatenate, zip(*parts, strict=True)))


def neighbour_weights(nearest: Nearest, neighbours: Neighbours) -> NDArray[np.float64]:
    """For each row, how much each of its neighbours counts."""
    if not nearest.weighted:
        return np.ones(neighbours.rows.shape)
    with np.errstate(over="ignore"):
        squares = neighbours.sums if nearest.euclidean else neighbours.sums * neighbours.sums
    return np.asarray(1 / np.clip(squares, NEAREST, FARTHEST))


def _padded(by_input: NDArray[np.float64]) -> NDArray[np.float64]:
    padded = np.zeros((*by_input.shape[:-1], -(-by_input.shape[-1] // _FUSED) * _FUSED))
    padded[..., : by_input.shape[-1]] = by_input
    return padded


def _tiled(columns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Indexed by tile, input and row."""
    inputs, rows = columns.shape
    tiles = np.zeros((-(-rows // _TILE), inputs + -inputs % _FUSED, _TILE))
    for tile, start in zip(tiles, range(0, rows, _TILE), strict=True):
        tile[:inputs, : rows - start] = columns[:, start : start + _TILE]
    return tiles


@kernel
def _search(
    tiles: NDArray[np.float64],
    training_rows: int,
    cells: NDArray[np.float64],
    factors: NDArray[np.float64],
    caps: NDArray[np.float64],
    squared: bool,
    itself: NDArray[np.int64],
    nearest: NDArray[np.int64],
    least: NDArray[np.float64],
    sums: NDArray[np.float64],
    block: NDArray[np.float64],
) -> None:
    last = nearest.shape[1] - 1
    for number in range(len(tiles)):
        tile = tiles[number]
        for row in range(len(cells)):
            for at in range(_TILE):
                sums[at] = 0.0
            for first in range(0, len(caps), SUM_BLOCK):
                for at in range(_TILE):
                    block[at] = 0.0
                for a in range(first, min(first + SUM_BLOCK, len(caps)), _FUSED):
                    b, c, d = a + 1, a + 2, a + 3
                    of_a, of_b = (cells[row, a], factors[row, a], caps[a]), (cells[row, b], factors[row, b], caps[b])
                    of_c, of_d = (cells[row, c], factors[row, c], caps[c]), (cells[row, d], factors[row, d], caps[d])
                    for at in range(_TILE):
                        total = block[at] + _term(tile[np.uint64(a), at], of_a, squared)
                        total += _term(tile[np.uint64(b), at], of_b, squared)
                        total += _term(tile[np.uint64(c), at], of_c, squared)
                        block[at] = total + _term(tile[np.uint64(d), at], of_d, squared)
                for at in range(_TILE):
                    sums[at] += block[at]
            nearer, bound = 0, least[row, last]
            for at in range(_TILE):
                nearer += sums[at] <= bound
            for at in range(min(_TILE, training_rows - number * _TILE) if nearer else 0):
                other = number * _TILE + at
                if (sums[at] < least[row, last] or nearest[row, last] < 0) and other != itself[row]:
                    place = last
                    while place > 0 and (sums[at] < least[row, place - 1] or nearest[row, place - 1] < 0):
                        least[row, place], nearest[row, place] = least[row, place - 1], nearest[row, place - 1]
                        place -= 1
                    least[row, place], nearest[row, place] = sums[at], other


@step
def _term(stored: float, query: tuple[float, float, float], squared: bool) -> float:
    value, factor, cap = query
    difference = (value - stored) * factor
    term = difference * difference if squared else abs(difference)
    # NaN fails the comparison, so a missing value adds 1 as a mismatch does.
    return term if term <= cap else 1.0
