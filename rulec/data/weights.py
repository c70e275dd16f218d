"""A column that says how much each row counts."""

import numpy as np
from numpy.typing import NDArray

from rulec.data.scoring import read_inputs
from rulec.data.source import Source
from rulec.data.table import Column
from rulec.errors import RulecError, counted
from rulec.ir.schema import Input


def read_weights(source: Source, name: str) -> NDArray[np.float64]:
    return weights_of(read_inputs(source, [Input(name=name, type="number")], ()).columns[name], name)


def weights_of(column: Column, name: str) -> NDArray[np.float64]:
    unusable = int(np.count_nonzero(~(column.values >= 0)))
    if unusable:
        raise RulecError(f"The weight {name!r} is missing or negative in {counted(unusable, 'row')}.")
    if not column.values.any():
        raise RulecError(f"The weight {name!r} is 0 in every row.")
    # Only ratios matter, and sums of these cannot overflow.
    relative: NDArray[np.float64] = column.values / column.values.max()
    return relative
