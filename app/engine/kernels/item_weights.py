"""Loops over sparse matrices of links. Unsigned indices spare the check for a negative one."""

import numpy as np

from app.engine.kernels import F32s, I32s, Kernel, OutF32s, OutF32Table, reordered


@reordered
def add_rows(indptr: I32s, indices: I32s, data: F32s, rows: I32s, weights: F32s, sums: OutF32s) -> None:
    for place in range(len(rows)):
        weight = weights[place]
        if weight != 0:
            for entry in range(np.uint64(indptr[rows[place]]), np.uint64(indptr[rows[place] + 1])):
                sums[np.uint32(indices[entry])] += weight * data[entry]


@Kernel
def copy_block(indptr: I32s, indices: I32s, data: F32s, rows: I32s, places: I32s, block: OutF32Table) -> None:
    """Column c goes to column `places[c]` of the block."""
    for place in range(len(rows)):
        for entry in range(np.uint64(indptr[rows[place]]), np.uint64(indptr[rows[place] + 1])):
            block[place, np.uint32(places[np.uint32(indices[entry])])] = data[entry]


@reordered
def lower_gram(
    start: int,
    stop: int,
    column_indptr: I32s,
    column_indices: I32s,
    column_data: F32s,
    indptr: I32s,
    indices: I32s,
    data: F32s,
    gram: OutF32Table,
) -> None:
    """Rows of XᵀX up to the diagonal. Each row of X has its indices in order."""
    for item in range(start, stop):
        for own in range(column_indptr[item], column_indptr[item + 1]):
            user, value = column_indices[own], column_data[own]
            for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
                if indices[entry] > item:
                    break
                gram[item, np.uint32(indices[entry])] += value * data[entry]
