"""Between Arrow and NumPy, through their buffers.

`pa.array`, `pa.scalar`, `to_numpy` and Python values in compute calls all import pandas where it is installed,
which takes longer than reading most files.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def text_array(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def from_numpy(values: NDArray[Any]) -> pa.Array:
    """For numbers and booleans."""
    native = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    data = np.packbits(native, bitorder="little") if native.dtype == np.bool_ else native
    return pa.Array.from_buffers(pa.from_numpy_dtype(native.dtype), len(native), [None, pa.py_buffer(data)])


def to_numpy(array: pa.Array | pa.ChunkedArray, dtype: DTypeLike, null: float = 0) -> NDArray[Any]:
    """A fresh array of numbers or booleans, with `null` in place of nulls."""
    values = np.empty(len(array), dtype)
    start = 0
    for chunk in array.chunks if isinstance(array, pa.ChunkedArray) else [array]:
        if not len(chunk):
            continue
        chunk = chunk.cast(pa.from_numpy_dtype(values.dtype), safe=False)
        validity, data = chunk.buffers()
        part = values[start : start + len(chunk)]
        if values.dtype == np.bool_:
            part[:] = _bits(data, chunk)
        else:
            part[:] = np.frombuffer(data, dtype, len(chunk), chunk.offset * values.itemsize)
        if chunk.null_count:
            part[~_bits(validity, chunk)] = null
        start += len(chunk)
    return values


def _bits(buffer: pa.Buffer, chunk: pa.Array) -> NDArray[np.bool_]:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=chunk.offset + len(chunk), bitorder="little")
    return bits[chunk.offset :].view(np.bool_)


def arrow_copy(content: bytes) -> pa.Buffer:
    """For Arrow's threaded readers. A worker that lets go of a Python buffer while Python exits aborts the process."""
    buffer = pa.allocate_buffer(len(content))
    np.frombuffer(buffer, np.uint8)[:] = np.frombuffer(content, np.uint8)
    return buffer


def release_unused() -> None:
    """Allocators keep the memory that was freed in small pieces, where a large array cannot use it."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


def is_text(arrow_type: pa.DataType) -> bool:
    return arrow_type in (pa.string(), pa.large_string())
