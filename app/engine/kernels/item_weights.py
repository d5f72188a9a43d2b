"""Loops over sparse matrices of item weights. Unsigned indices spare the check for a negative one."""

import numpy as np

from app.engine.kernels import F32s, F32Table, I32s, Kernel, OutF32s, OutF32Table, OutI32s, reordered
from app.engine.kernels.ranking import put_largest_first


@reordered
def add_rows(indptr: I32s, indices: I32s, data: F32s, rows: I32s, weights: F32s, sums: OutF32s) -> None:
    """Adds weight × each of these rows."""
    for place in range(len(rows)):
        weight, row = weights[place], rows[place]
        if weight != 0 and row < len(indptr) - 1:
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                sums[np.uint32(indices[entry])] += weight * data[entry]


@Kernel
def lead_with_largest(indptr: I32s, width: int, indices: OutI32s, data: OutF32s) -> None:
    """Reorders each row, so that its first `width` entries are its largest."""
    for row in range(len(indptr) - 1):
        start, stop = indptr[row], indptr[row + 1]
        if stop - start > width:
            put_largest_first(data[start:stop], indices[start:stop], stop - start, width)


@Kernel
def copy_block(indptr: I32s, indices: I32s, data: F32s, rows: I32s, places: I32s, block: OutF32Table) -> None:
    """Column c goes to column `places[c]` of the block."""
    for place in range(len(rows)):
        if rows[place] >= len(indptr) - 1:
            continue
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


@reordered
def sum_over_history(
    indptr: I32s,
    indices: I32s,
    data: F32s,
    history: I32s,
    weightings: F32Table,
    chosen: I32s,
    places: I32s,
    row: OutF32s,
    sums: OutF32Table,
) -> None:
    """Adds to sums[f, c] the weight from each item of the history to candidate c, times its weighting chosen[f].

    Item i is candidate `places[i] - 1`. `row` is zeros, with a first place for the items that are no candidates.
    """
    for k in range(len(history)):
        if history[k] >= len(indptr) - 1:
            continue
        for entry in range(np.uint64(indptr[history[k]]), np.uint64(indptr[history[k] + 1])):
            row[np.uint32(places[np.uint32(indices[entry])])] = data[entry]
        for feature in range(len(chosen)):
            weight = weightings[chosen[feature], k]
            if abs(weight) > 1e-5:
                for candidate in range(sums.shape[1]):
                    sums[feature, candidate] += weight * row[candidate + 1]
        for place in range(len(row)):
            row[place] = 0
