"""A file's columns and a model's answers, written as Parquet."""

from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rulec.data.added_columns import ScoredBatches, with_added
from rulec.data.arrow import from_numpy, text_array
from rulec.data.cells import text_of
from rulec.data.source import Source
from rulec.errors import RulecError


def write_parquet(stream: BinaryIO, parts: ScoredBatches) -> None:
    """The input columns in the types that they were stored in, which for a text file is text, then the added ones."""
    import pyarrow.parquet

    tables = (_table(with_added(source, added)) for source, added in parts)
    first = next(tables)
    try:
        with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
    except pa.ArrowNotImplementedError as error:
        raise RulecError(f"The table cannot be written as Parquet: {error}") from error


def _table(source: Source) -> pa.Table:
    columns = [_answers(each) if isinstance(each, np.ndarray) else each for each in source.columns.values()]
    metadata = None if source.carried is None else source.carried.schema.metadata
    return pa.Table.from_arrays(columns, source.names, metadata=metadata)


def _answers(values: NDArray[Any]) -> pa.Array:
    if isinstance(values, np.ma.MaskedArray):
        return pa.array(values.data, mask=np.ma.getmaskarray(values))
    if values.dtype.kind in "biuf":
        return from_numpy(values)
    texts, missing = text_array(map(text_of, values.tolist())), np.equal(values, np.array(None))
    return pc.if_else(from_numpy(missing), pa.nulls(1, texts.type)[0], texts)
