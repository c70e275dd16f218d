"""A column as its distinct texts, so that each is read once however many rows hold it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from rulec.data.arrow import is_text, to_numpy
from rulec.data.cells import text_of

# A list holds Python values that share no Arrow type.
Cells: TypeAlias = pa.ChunkedArray | list[object]


@dataclass(frozen=True, eq=False)
class Distinct:
    # Untrimmed, in order of first appearance. Two may be alike, as those of 1 and "1" are.
    texts: list[str]
    # For each row, the index of its text.
    codes: NDArray[np.int32]
    # How many rows each text stands for, where `codes` has only some of a column's rows.
    tally: NDArray[np.intp] | None = None

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.texts)) if self.tally is None else self.tally

    def spread(self, per_text: Sequence[object] | NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
        """From a value for each text to a value for each row."""
        return np.asarray(per_text, dtype).take(self.codes)


def distinct_of(cells: Cells, spell: Callable[[object], str] = text_of) -> Distinct:
    if not len(cells):
        return Distinct([], np.empty(0, np.int32))
    if isinstance(cells, list):
        return _of_values(cells, spell)
    if pa.types.is_dictionary(cells.type) and cells.num_chunks == 1:
        # A frame's categories may be in no row, so its codes are encoded afresh.
        encoded = pa.chunked_array([cells.chunks[0].indices]).dictionary_encode(null_encoding="encode")
        values = cells.chunks[0].dictionary.take(encoded.chunks[-1].dictionary).to_pylist()
    else:
        cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        encoded = cells.dictionary_encode(null_encoding="encode")
        values = encoded.chunks[-1].dictionary.to_pylist()
    texts = values if is_text(cells.type) and not cells.null_count else [spell(value) for value in values]
    return Distinct(texts, to_numpy(pa.chunked_array([chunk.indices for chunk in encoded.chunks]), np.int32))


def _of_values(values: list[Any], spell: Callable[[object], str]) -> Distinct:
    all_text = set(map(type, values)) <= {str, type(None)}
    # Beside its text goes its type, which keeps True apart from "true".
    keys: list[Any] = values if all_text else [(text, type(text)) for text in map(spell, values)]
    code_of = {key: code for code, key in enumerate(dict.fromkeys(keys))}
    codes = np.fromiter(map(code_of.__getitem__, keys), np.int32, len(keys))
    if all_text:
        return Distinct([spell(None) if key is None else key for key in code_of], codes)
    return Distinct([text for text, _ in code_of], codes)
