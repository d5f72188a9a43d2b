"""Loops over sparse matrices of item weights. Unsigned indices spare the check for a negative one."""

from typing import Any

import numpy as np

from app.engine import kernels
from app.engine.kernels import Bools, F32s, F32Table, I32s, Kernel, OutF32s, OutF32Table, OutI32s, helper, reordered
from app.engine.kernels.features import LANES
from app.engine.kernels.ranking import put_largest_first
from app.engine.kernels.retrieval import MARKS

# A row is fetched from memory this many rows before it is read.
AHEAD = 4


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


@helper
def _span(indptr: Any, history: Any, place: int) -> Any:
    """Where the row of this place in the history starts and stops. It is empty if there is no such place or row."""
    if 0 <= place < len(history) and history[place] < len(indptr) - 1:
        return int(indptr[history[place]]), int(indptr[history[place] + 1])
    return 0, 0


@helper
def _fetch_row(indptr: Any, indices: Any, data: Any, history: Any, place: int, width: int) -> None:
    """Rows lie far apart in memory, so each is asked for a little before it is read."""
    start, stop = _span(indptr, history, place)
    kernels.vectors.fetch(indices, start, min(stop - start, width) + 15)
    kernels.vectors.fetch(data, start, min(stop - start, width) + 15)


@reordered
def add_votes(
    indptr: I32s,
    indices: I32s,
    data: F32s,
    history: I32s,
    weights: F32Table,
    shares: F32Table,
    width: int,
    negligible: float,
    count: int,
    votes: OutF32s,
    voted: OutI32s,
) -> int:
    """Each item of the history adds the first `width` entries of its row, times Σ share × weight, to `votes`.

    `weights` is history × `LANES`, and `shares` is one such row. The first `count` places of `voted` name the items
    that have votes. Returns their new number.
    """
    for row in history:
        kernels.vectors.fetch(indptr, row, 1)
    for k in range(-AHEAD, len(history)):
        _fetch_row(indptr, indices, data, history, k + AHEAD, width)
        start, stop = _span(indptr, history, k)
        if start == stop:
            continue
        parts = kernels.vectors.row_of(shares, 0, LANES) * kernels.vectors.row_of(weights, k, LANES)
        weight = kernels.vectors.total(parts)
        if abs(weight) > negligible:
            for entry in range(np.uint64(start), np.uint64(min(stop, start + width))):
                item = np.uint32(indices[entry])
                before = votes[item]
                # Written every time and kept if it is new, which is quicker than a branch.
                votes[item], voted[np.uint64(count)] = before + weight * data[entry], item
                count += before == 0
    return count


@reordered
def sum_over_history(
    indptr: I32s,
    indices: I32s,
    data: F32s,
    history: I32s,
    weights: F32Table,
    chosen: I32s,
    places: I32s,
    marks: Bools,
    found: OutI32s,
    totals: OutF32Table,
    sums: OutF32Table,
) -> None:
    """sums[f, c] becomes Σ over the history's items k of weights[k, chosen[f]] × the entry from k to candidate c.

    `places` and `marks` are as `place_candidates` leaves them. `found` is scratch of any length. `totals` is zeros
    before and after: (1 + candidates) × `LANES`, whose first row takes the items that are marked but no candidates.
    """
    for row in history:
        kernels.vectors.fetch(indptr, row, 1)
    for k in range(-AHEAD, len(history)):
        _fetch_row(indptr, indices, data, history, k + AHEAD, len(found))
        start, stop = _span(indptr, history, k)
        for first in range(start, stop, len(found)):
            own, count = kernels.vectors.row_of(weights, k, LANES), np.uint64(0)
            for entry in range(np.uint64(first), np.uint64(min(first + len(found), stop))):
                found[count] = entry
                count += np.uint64(marks[np.uint32(indices[entry]) & np.uint32(MARKS - 1)])
            for number in range(count):
                at = np.uint32(found[number])
                place = places[np.uint32(indices[at])]
                kernels.vectors.set_row(totals, place, kernels.vectors.row_like(totals, place, own) + own * data[at])
    for feature in range(len(chosen)):
        lane = np.uint32(chosen[feature])
        for candidate in range(sums.shape[1]):
            sums[feature, candidate] = totals[np.uint64(candidate + 1), lane]
    totals[:] = 0
