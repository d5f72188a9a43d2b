"""Compiled loops. Import this only where the data is large enough to repay the seconds that compiling takes.

They release the GIL and are run on plain threads: numba's own `parallel` aborts when two threads call in.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    return cast(F, numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")(function))


@kernel
def refine_rows(
    start: int,
    stop: int,
    indptr: Any,
    indices: Any,
    weights: Any,
    targets: Any,
    diagonal: Any,
    ridge: Any,
    fixed: Any,
    solved: Any,
) -> None:
    """Three conjugate-gradient steps on each row's (diagonal + ridge + Σ w·y·yᵀ) x = Σ target·y."""
    width = fixed.shape[1]
    residual, direction, product = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(start, stop):
        x = solved[row]
        for k in range(width):
            residual[k] = -(diagonal[k] + ridge[row]) * x[k]
        for entry in range(indptr[row], indptr[row + 1]):
            y, along = fixed[indices[entry]], np.float32(0)
            for k in range(width):
                along += y[k] * x[k]
            along = targets[entry] - weights[entry] * along
            for k in range(width):
                residual[k] += along * y[k]
        size = np.float32(0)
        for k in range(width):
            direction[k] = residual[k]
            size += residual[k] * residual[k]
        for _ in range(3):
            if size < 1e-20:
                break
            for k in range(width):
                product[k] = (diagonal[k] + ridge[row]) * direction[k]
            for entry in range(indptr[row], indptr[row + 1]):
                y, along = fixed[indices[entry]], np.float32(0)
                for k in range(width):
                    along += y[k] * direction[k]
                along *= weights[entry]
                for k in range(width):
                    product[k] += along * y[k]
            curvature, before, size = np.float32(0), size, np.float32(0)
            for k in range(width):
                curvature += direction[k] * product[k]
            step = before / curvature
            for k in range(width):
                x[k] += step * direction[k]
                residual[k] -= step * product[k]
                size += residual[k] * residual[k]
            for k in range(width):
                direction[k] = residual[k] + size / before * direction[k]


@kernel
def add_rows(indptr: Any, indices: Any, data: Any, rows: Any, weights: Any, sums: Any) -> None:
    for place in range(len(rows)):
        weight = weights[place]
        if weight != 0:
            # Unsigned, so that no check for a negative index is compiled in.
            for entry in range(np.uint64(indptr[rows[place]]), np.uint64(indptr[rows[place] + 1])):
                sums[np.uint32(indices[entry])] += weight * data[entry]


@kernel
def copy_block(indptr: Any, indices: Any, data: Any, rows: Any, places: Any, block: Any) -> None:
    """Column c goes to column `places[c]` of the block."""
    for place in range(len(rows)):
        row = block[place]
        for entry in range(np.uint64(indptr[rows[place]]), np.uint64(indptr[rows[place] + 1])):
            row[np.uint32(places[np.uint32(indices[entry])])] = data[entry]
