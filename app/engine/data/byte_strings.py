"""Many byte strings as two arrays, which a file can hold and a process can map."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.engine.arrays import Arrays, Ints, offsets, padded


class ByteStrings:
    """String k is `data[indptr[k]:indptr[k + 1]]`."""

    def __init__(self, data: NDArray[np.uint8], indptr: Ints) -> None:
        self.data, self.indptr = data, indptr
        # A single entry is read several times as quickly through these.
        self._data, self._indptr = data.data, indptr.data

    @classmethod
    def of(cls, strings: Sequence[bytes]) -> "ByteStrings":
        return cls(np.frombuffer(b"".join(strings), np.uint8), offsets(np.fromiter(map(len, strings), np.int64)))

    @classmethod
    def unpacked(cls, name: str, arrays: Arrays) -> "ByteStrings":
        return cls(arrays[f"{name}.data"], arrays[f"{name}.indptr"])

    def packed(self, name: str) -> dict[str, NDArray[Any]]:
        return {f"{name}.data": self.data, f"{name}.indptr": self.indptr}

    def __len__(self) -> int:
        return len(self._indptr) - 1

    def __getitem__(self, place: int) -> memoryview:
        return self._data[self._indptr[place] : self._indptr[place + 1]]

    def updated(self, changed: Mapping[int, bytes]) -> "ByteStrings":
        """With these strings at these places, which are in order and include every new one."""
        places, fresh = np.fromiter(changed, np.int64), ByteStrings.of(list(changed.values()))
        lengths = padded(np.diff(self.indptr), int(places.max(initial=len(self) - 1)) + 1)
        is_changed = np.zeros(len(lengths), bool)
        is_changed[places] = True
        kept = self.data[np.repeat(~is_changed, lengths)]
        lengths[places] = np.diff(fresh.indptr)
        is_fresh, data = np.repeat(is_changed, lengths), np.empty(lengths.sum(), np.uint8)
        data[is_fresh], data[~is_fresh] = fresh.data, kept
        return ByteStrings(data, offsets(lengths))
