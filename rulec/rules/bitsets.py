"""Sets of rows, packed 64 to a word."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.rules.bintests import BinTest
from rulec.train.binning import MAX_BINS, Codes
from rulec.train.jit import kernel

WORD = 64
Bits = NDArray[np.uint64]


class Conjunctions(NamedTuple):
    """Many rules that share their tests' bitsets. Rule r uses `rows[tests[starts[r] : starts[r + 1]]]`."""

    rows: Bits
    tests: NDArray[np.int64]
    starts: NDArray[np.int64]


def padded(array: NDArray[Any]) -> NDArray[Any]:
    """With zeros added to the last axis, up to a whole number of words."""
    result = np.zeros((*array.shape[:-1], -(-array.shape[-1] // WORD) * WORD), array.dtype)
    result[..., : array.shape[-1]] = array
    return result


def first_rows(count: int) -> Bits:
    """The rows that are not padding."""
    return np.packbits(padded(np.ones(count, np.bool_)), bitorder="little").view(np.uint64)


def rows_passing(tests: Sequence[BinTest], codes: Codes) -> Bits:
    """A bitset for each test. The length of `codes` is a whole number of words."""
    if codes.dtype != np.uint8:
        return np.array([_pack_wide(test, codes[test.feature]) for test in tests], np.uint64).reshape(
            len(tests), codes.shape[1] // WORD
        )
    features = np.array([test.feature for test in tests], np.int64)
    masks = np.frombuffer(b"".join(test.passing.to_bytes(MAX_BINS // 8, "little") for test in tests), np.uint8)
    passes = np.unpackbits(masks, bitorder="little").reshape(len(tests), MAX_BINS)
    packed = np.empty((len(tests), codes.shape[1] // WORD), np.uint64)
    _pack(codes, features, passes, packed)
    return packed


def conjunctions(rules: Sequence[Sequence[BinTest]], codes: Codes) -> Conjunctions:
    numbers: dict[BinTest, int] = {}
    tests = [numbers.setdefault(test, len(numbers)) for test in chain.from_iterable(rules)]
    starts = np.cumsum([0, *map(len, rules)], dtype=np.int64)
    return Conjunctions(rows_passing(list(numbers), codes), np.array(tests, np.int64), starts)


def _pack_wide(test: BinTest, column: Codes) -> Bits:
    # A byte of zeros at the end answers for every higher bin.
    mask = np.frombuffer(test.passing.to_bytes(test.passing.bit_length() // 8 + 2, "little"), np.uint8)
    passes = np.unpackbits(mask, bitorder="little").take(column, mode="clip")
    return np.packbits(passes, bitorder="little").view(np.uint64)


@kernel
def _pack(codes: Codes, features: NDArray[np.int64], passes: NDArray[np.uint8], packed: Bits) -> None:
    for test in range(len(features)):
        column, table, words = codes[features[test]], passes[test], packed[test]
        runs = first = last = 0
        for code in range(1, MAX_BINS):
            if table[code]:
                if code == 1 or not table[code - 1]:
                    runs, first = runs + 1, code
                last = code
        low, span, missing = np.uint8(first), np.uint8(last - first), table[0] == 1
        for word in range(len(words)):
            block, bits = column[word * WORD : (word + 1) * WORD], np.uint64(0)
            if runs == 1:
                # Comparisons vectorise; a look-up does not.
                for bit in range(WORD):
                    inside = (np.uint8(block[bit] - low) <= span) | (missing & (block[bit] == 0))
                    bits |= np.uint64(inside) << np.uint64(bit)
            else:
                for bit in range(WORD):
                    bits |= np.uint64(table[block[bit]]) << np.uint64(bit)
            words[word] = bits
