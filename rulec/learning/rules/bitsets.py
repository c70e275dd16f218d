"""Sets of rows, packed 64 to a word."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rulec.jit import kernel
from rulec.learning.binning import Codes
from rulec.learning.rules.bin_tests import BinTest

WORD = 64
Bits = NDArray[np.uint64]
Floats = NDArray[np.float32]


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


def as_bits(mask: NDArray[np.bool_]) -> Bits:
    """Of rows that are padded to whole words."""
    return np.packbits(mask, bitorder="little").view(np.uint64)


def first_rows(count: int) -> Bits:
    """The rows that are not padding."""
    return as_bits(padded(np.ones(count, np.bool_)))


def bit_planes(codes: Codes) -> Bits:
    """For each feature and each binary digit of its bins, the rows that have a 1 there.

    A comparison of 64 rows then takes a few operations on words.
    """
    digits = max(int(codes.max(initial=0)).bit_length(), 3)
    planes = np.zeros((len(codes), digits, -(-codes.shape[1] // WORD)), np.uint64)
    for digit in range(digits):
        packed = np.packbits(codes & (1 << digit), axis=1, bitorder="little")
        planes.view(np.uint8)[:, digit, : packed.shape[1]] = packed
    return planes


def rows_passing(tests: Sequence[BinTest], planes: Bits) -> Bits:
    """A bitset for each test. Its padding holds anything."""
    _, digits, words = planes.shape
    width = 2**digits // 8
    in_range = (1 << 8 * width) - 1
    features = np.array([test.feature for test in tests], np.int64)
    masks = b"".join([(test.passing & in_range).to_bytes(width, "little") for test in tests])
    packed = np.empty((len(tests), words), np.uint64)
    _compare(planes, features, np.frombuffer(masks, np.uint8), packed, np.empty(words, np.uint64))
    return packed


def conjunctions(rules: Sequence[Sequence[BinTest]], planes: Bits) -> Conjunctions:
    numbers: dict[BinTest, int] = {}
    tests = [numbers.setdefault(test, len(numbers)) for test in chain.from_iterable(rules)]
    starts = np.cumsum([0, *map(len, rules)], dtype=np.int64)
    return Conjunctions(rows_passing(list(numbers), planes), np.array(tests, np.int64), starts)


@kernel
def _compare(planes: Bits, features: NDArray[np.int64], masks: NDArray[np.uint8], packed: Bits, at_least: Bits) -> None:
    """Wherever passing changes from one bin to the next, flip the rows at or above that bin."""
    digits = planes.shape[1]
    for test in range(len(features)):
        words, passed = packed[test], 0
        for word in range(len(words)):
            words[word] = 0
        for code in range(1 << digits):
            if (masks[((test << digits) + code) >> 3] >> (code & 7)) & 1 == passed:
                continue
            passed = 1 - passed
            for word in range(len(words)):
                at_least[word] = ~np.uint64(0)
            for digit in range(digits):
                bits, unset = planes[features[test], digit], np.uint64(((code >> digit) & 1) - 1)
                for word in range(len(words)):
                    at_least[word] = (bits[word] & at_least[word]) | ((bits[word] | at_least[word]) & unset)
            for word in range(len(words)):
                words[word] ^= at_least[word]
