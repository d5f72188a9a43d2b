"""Conjugate gradients for many small least-squares problems."""

from functools import cache
from typing import Any

import numpy as np

from app.engine import kernels
from app.engine.kernels import F32s, F32Table, I32s, I64s, Kernel, OutF32Table, helper, reordered

# Rows of the fixed side are fetched from memory this many entries before they are needed.
AHEAD = 12


@helper
def refined(
    x: Any, shift: Any, scale: Any, steps: int, entries: range, indices: Any, weights: Any, targets: Any, fixed: Any
) -> Any:
    """Up to so many steps from x towards the solution of (shift + Σ w·y·yᵀ) x = Σ target·y.

    `scale` is a diagonal preconditioner.
    """
    last, residual = len(indices) - 1, shift * x * -1
    for entry in entries:
        kernels.vectors.prefetch(fixed, indices[min(entry + AHEAD, last)], x)
        y = kernels.vectors.row_like(fixed, indices[entry], x)
        residual = residual + y * (targets[entry] - weights[entry] * kernels.vectors.total(y * x))
    direction, size = residual * scale, kernels.vectors.total(residual * residual * scale)
    enough = max(size * np.float32(1e-12), np.float32(1e-20))
    for _ in range(steps):
        if size <= enough:
            break
        product = shift * direction
        for entry in entries:
            kernels.vectors.prefetch(fixed, indices[min(entry + AHEAD, last)], x)
            y = kernels.vectors.row_like(fixed, indices[entry], x)
            product = product + y * (weights[entry] * kernels.vectors.total(y * direction))
        step, before = size / kernels.vectors.total(direction * product), size
        x, residual = x + direction * step, residual + product * -step
        size = kernels.vectors.total(residual * residual * scale)
        direction = residual * scale + direction * (size / before)
    return x


@cache
def refiner(width: int) -> Kernel[Any, None]:
    """The kernel for factor tables of this width. It refines rows `start` to `stop`, as `solve_rows` describes.

    The second row of `diagonal` is the preconditioner.
    """

    def refine_rows(
        start: int,
        stop: int,
        steps: int,
        indptr: I64s,
        indices: I32s,
        weights: F32s,
        targets: F32s,
        diagonal: F32Table,
        ridge: F32s,
        fixed: F32Table,
        solved: OutF32Table,
    ) -> None:
        for row in range(start, stop):
            x = kernels.vectors.row_of(solved, row, width)
            shift = kernels.vectors.row_of(diagonal, 0, width) + ridge[row]
            entries = range(indptr[row], indptr[row + 1])
            scale = kernels.vectors.row_of(diagonal, 1, width)
            x = refined(x, shift, scale, steps, entries, indices, weights, targets, fixed)
            kernels.vectors.set_row(solved, row, x)

    return reordered(refine_rows)
