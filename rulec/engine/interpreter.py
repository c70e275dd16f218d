"""Runs a Program on a table. Compiled kernels are imported on use, so that a rule list never pays for them."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, assert_never

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.first_match import first_match, refuse_booleans
from rulec.engine.matrix import row_blocks
from rulec.engine.predictions import Decided, Voted, interleaved_sums, ordered_sum
from rulec.engine.steps import Computed, run_steps
from rulec.ir.policy import Policy
from rulec.ir.program import (
    Aggregate,
    Descend,
    FirstMatch,
    Lookup,
    Margins,
    Mean,
    MeanShares,
    Nearest,
    Program,
    Steps,
    Vote,
)
from rulec.ir.schema import Input
from rulec.lowering import lower, lower_stepwise
from rulec.workers import in_parallel

if TYPE_CHECKING:
    from rulec.engine.nearest import LeftOut

# Trees read a table in blocks of about this many cells.
_BLOCK_CELLS = 2**20

# One voter's answer for each row, and its weight there.
_Ballot = tuple[NDArray[np.float64], NDArray[np.float64] | float]


def run_program(
    program: Program, table: Table, jobs: int = 1, left_out: "LeftOut | None" = None
) -> Decided | Voted | Computed:
    """`left_out` keeps each row from being its own neighbour."""
    output, inputs = program.output, program.inputs
    if isinstance(output, Steps):
        return run_steps(program, output, table, partial(run_program, jobs=jobs))
    refuse_booleans(program, table)
    problems = table.problems
    if isinstance(output, Lookup):
        return Decided(program, problems, output, decisions_of(output.of, inputs, table))
    match output.of:
        case Descend(trees) as descend:
            from rulec.engine.descent import leaves_reached

            def aggregate_block(rows: slice) -> NDArray[np.float64]:
                reached = zip(trees, leaves_reached(descend, inputs, table, rows), strict=True)
                ballots = ((nodes.answer[leaves], 1.0) for nodes, leaves in reached)
                return _aggregate(output, ballots, len(trees), table.count(rows), len(program.classes))

            blocks = in_parallel(aggregate_block, _blocks(table, inputs, jobs), jobs)
            return Voted(program, problems, np.concatenate(blocks))
        case Nearest() as nearest:
            from rulec.engine.nearest import neighbour_weights, neighbours_of

            found = neighbours_of(nearest, inputs, table, jobs, left_out)
            weights = neighbour_weights(nearest, found).T
            ballots = zip(nearest.answers[found.rows].T, weights, strict=True)
            return Voted(
                program,
                problems,
                _aggregate(output, ballots, ordered_sum(weights), table.row_count, len(program.classes)),
            )
        case _:
            assert_never(output.of)


def decisions_of(decider: FirstMatch | Descend, inputs: Sequence[Input], table: Table) -> NDArray[np.intp]:
    match decider:
        case FirstMatch():
            return first_match(decider, table)
        case Descend():
            from rulec.engine.descent import leaves_reached

            reached = [next(leaves_reached(decider, inputs, table, rows)) for rows in _blocks(table, inputs, 1)]
            return decider.trees[0].leaves.searchsorted(np.concatenate(reached))
        case _:
            assert_never(decider)


def _aggregate(
    output: Aggregate, ballots: Iterable[_Ballot], total_weight: NDArray[np.float64] | int, rows: int, classes: int
) -> NDArray[np.float64]:
    match output:
        case Mean():
            return (ordered_sum((weight * answer for answer, weight in ballots), output.block) / total_weight)[:, None]
        case MeanShares():
            pairs = zip(output.tables, ballots, strict=True)
            return ordered_sum((shares[row.astype(np.intp)] for shares, (row, _) in pairs), output.block) / total_weight
        case Margins():
            sums = interleaved_sums((answer for answer, _ in ballots), output.sums)
            return np.column_stack([-sums[0], sums[0]] if classes > len(sums) else sums)
        case Vote():
            votes, first_of_row = np.zeros(rows * classes), np.arange(rows) * classes
            for answer, weight in ballots:
                votes[first_of_row + answer.astype(np.intp)] += weight
            return votes.reshape(rows, classes)
        case _:
            assert_never(output)


def _blocks(table: Table, inputs: Sequence[Input], jobs: int) -> list[slice]:
    return row_blocks(table.row_count, _BLOCK_CELLS // (len(inputs) + 1), jobs)


def run_policy(policy: Policy, table: Table) -> Computed:
    """Step by step, even where it is one list."""
    return run_steps(*lower_stepwise(policy), table, run_program)


def decide(policy: Policy, table: Table) -> NDArray[np.intp]:
    """For each row, the place of the main list's rule that decides it. The table has all that the list tests,
    and only rows that get a decision.
    """
    if table.has_booleans and policy.is_one_list:
        refuse_booleans(lower(policy), table)
    return first_match(FirstMatch.of(policy.branches), table)
