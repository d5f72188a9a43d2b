"""Goes through many rows a few users at a time, which is quicker than sorting them all and takes little memory."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROWS_AT_ONCE = 100_000


def in_groups(codes: NDArray[Any]) -> NDArray[np.uint32]:
    """The rows' indices in the order of their codes, as a stable `argsort` would give them."""
    # Sorting each code together with its index is several times faster than `argsort`.
    packed = codes.astype(np.int64)
    packed <<= 32
    packed |= np.arange(len(codes), dtype=np.uint32)
    packed.sort()
    return packed.astype(np.uint32)


def whole_groups(ordered: NDArray[Any], codes: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Cuts indices that are `in_groups` into parts, and never between two rows with one code."""
    start = 0
    while start < len(ordered):
        last = min(start + ROWS_AT_ONCE, len(ordered)) - 1
        stop = bisect_right(ordered, codes[ordered[last]], lo=last, key=codes.__getitem__)
        yield ordered[start:stop]
        start = stop
