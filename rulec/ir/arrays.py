"""Flat, read-only arrays as fields of a model, and their two spellings in JSON."""

import base64
from functools import partial
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator

# A longer array is packed as "type:base64", little-endian: a forest's numbers would be slow to print and to read.
_LONGEST_LIST = 1_000
_WHOLE_TYPES = {"int8": "<i1", "int16": "<i2", "int32": "<i4"}
_PACKED_TYPES = _WHOLE_TYPES | {"float64": "<f8"}


def spelled(array: NDArray[Any]) -> list[Any] | str:
    """A list with None for NaN, or packed text in the smallest type that holds every value."""
    kind = "float64"
    if np.array_equal(array, np.round(array.astype(np.float64))):
        reach = np.abs(array.astype(np.float64)).max(initial=0)
        kind = next((name for name in _WHOLE_TYPES if reach <= np.iinfo(name).max), kind)
    stored = array.astype(_PACKED_TYPES[kind])
    if len(array) <= _LONGEST_LIST:
        return [None if value != value else value for value in stored.tolist()]
    return f"{kind}:{base64.b64encode(stored.tobytes()).decode()}"


def _read(dtype: type, given: Any) -> NDArray[Any]:
    if isinstance(given, str):
        kind, _, packed = given.partition(":")
        if kind not in _PACKED_TYPES:
            raise ValueError("packed numbers need a known type")
        given = np.frombuffer(base64.b64decode(packed, validate=True), _PACKED_TYPES[kind])
    elif isinstance(given, list) and all(
        value is None or (isinstance(value, float) or (isinstance(value, int) and value.bit_length() < 1024))
        for value in given
    ):
        given = np.array(given, np.float64)
    if not isinstance(given, np.ndarray) or given.ndim != 1:
        raise ValueError("expected a list of numbers")
    with np.errstate(invalid="ignore"):
        array: NDArray[Any] = given.astype(dtype)
    if np.isinf(array).any() or not np.array_equal(array, given, equal_nan=dtype is np.float64):
        raise ValueError("a number is out of range")
    array.flags.writeable = False
    return array


Integers = Annotated[NDArray[np.int32], PlainValidator(partial(_read, np.int32))]
Flags = Annotated[NDArray[np.bool_], PlainValidator(partial(_read, np.bool_))]
# Finite, or NaN.
Numbers = Annotated[NDArray[np.float64], PlainValidator(partial(_read, np.float64))]
