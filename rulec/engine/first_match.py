"""`FirstMatch`: which rule decides each row."""

from functools import reduce
from operator import and_, or_

import numpy as np
from numpy.typing import NDArray

from rulec.data.table import Table
from rulec.engine.masks import compile_condition
from rulec.ir.conditions import Precondition
from rulec.ir.program import FirstMatch

# Small enough that a block's columns stay in the processor's cache from one rule to the next.
_BLOCK_ROWS = 32_768


def first_match(rules: FirstMatch, table: Table) -> NDArray[np.intp]:
    columns = table.columns
    compiled = [
        [
            [(compile_condition(condition, columns[condition.column]), columns[condition.column]) for condition in term]
            for term in precondition
        ]
        for precondition in rules.preconditions
    ]
    # Counting the rules that a row has passed takes no branches, unlike assigning through a mask.
    passed = np.zeros(table.row_count, np.min_scalar_type(len(compiled)))
    for start in range(0, table.row_count, _BLOCK_ROWS):
        block = slice(start, start + _BLOCK_ROWS)
        undecided = np.ones(len(passed[block]), np.bool_)
        for terms in compiled:
            holds = (reduce(and_, (test(column.values[block]) for test, column in term)) for term in terms)
            undecided &= ~reduce(or_, holds)
            if not undecided.any():
                break
            passed[block] += undecided.view(np.uint8)
    return passed.astype(np.intp)


def meets(precondition: Precondition, table: Table) -> NDArray[np.bool_]:
    met: NDArray[np.bool_] = first_match(FirstMatch((precondition,)), table) == 0
    return met
