"""Arrays of zeros that requests borrow. A new one for each list would cost as much as the catalog is large."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Zeros:
    """Whoever takes an array sets it back to zeros and gives it back. After an error they just drop it."""

    def __init__(self, dtype: type[np.generic]) -> None:
        self._dtype, self._free = dtype, deque[NDArray[Any]](maxlen=8)
        self.give_back = self._free.append

    def take(self, size: int) -> NDArray[Any]:
        """It has at least this size."""
        try:
            if len(array := self._free.pop()) >= size:
                return array
        except IndexError:
            pass
        return np.zeros(size + size // 8, self._dtype)


INTEGERS, FLOATS = Zeros(np.int32), Zeros(np.float32)
