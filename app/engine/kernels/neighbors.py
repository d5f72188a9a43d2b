"""Nearest neighbors among sparse vectors, and their votes."""

from typing import Any

import numpy as np

from app.engine import kernels
from app.engine.kernels import (
    Bools,
    F64s,
    I32s,
    I64s,
    Kernel,
    OutF32s,
    OutF64s,
    OutF64Table,
    OutI32s,
    OutI32Table,
    OutI64s,
    helper,
)

DOT, COSINE, JACCARD, DICE, PEARSON = range(5)
FORMS = {"dot": DOT, "cosine": COSINE, "jaccard": JACCARD, "dice": DICE, "pearson": PEARSON}
# As in `measures`, whose values these must equal.
NOISE, ROUNDING = 1e-12, 1e12
# Sixteen bins for each power of 2, from 2⁻⁴⁰ up.
OCTAVES, BINS = 40, 1024
LOWEST_BIN = (1023 - OCTAVES) * 16


@helper
def _is_worse(heap: Any, place: int, weight: float, overlap: float, other: float) -> Any:
    if heap[place, 0] != weight:
        return heap[place, 0] < weight
    return heap[place, 1] < overlap if heap[place, 1] != overlap else heap[place, 2] > other


@helper
def _sink(heap: Any, size: int, place: int, weight: float, overlap: float, other: float) -> None:
    """Puts an entry at or under this place of a heap that has its worst on top."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and _is_worse(heap, child + 1, heap[child, 0], heap[child, 1], heap[child, 2]):
            child += 1
        if not _is_worse(heap, child, weight, overlap, other):
            break
        heap[place, 0], heap[place, 1], heap[place, 2] = heap[child, 0], heap[child, 1], heap[child, 2]
        place = child
    heap[place, 0], heap[place, 1], heap[place, 2] = weight, overlap, other


@helper
def _heapify(heap: Any, size: int) -> None:
    for place in range(size // 2 - 1, -1, -1):
        _sink(heap, size, place, heap[place, 0], heap[place, 1], heap[place, 2])


@helper
def _pearson(n: float, xy: float, x: float, y: float, xx: float, yy: float) -> float:
    x_spread, y_spread = n * xx - x * x, n * yy - y * y
    if x_spread <= NOISE * n * xx or y_spread <= NOISE * n * yy:
        return 0.0
    return float(min((n * xy - x * y) / np.sqrt(x_spread * y_spread), 1.0))


@helper
def _accumulate(
    own: range, columns: Any, values: Any, indptr: Any, indices: Any, data: Any, overlaps: Any, sums: Any, met: Any
) -> int:
    """Adds one query's entries `own` into `overlaps` and `sums`, for each other row that shares a column.

    Lists those rows in `met`, with repeats, or every row if they do not fit. Returns how many it listed.
    """
    found, last = 0, len(columns) - 1
    for at in own:
        kernels.vectors.fetch(indptr, columns[min(at + 6, last)], 1)
        ahead = columns[min(at + 2, last)]
        kernels.vectors.fetch(indices, indptr[ahead], min(indptr[ahead + 1] - indptr[ahead], 256))
        entries, x = range(np.uint64(indptr[columns[at]]), np.uint64(indptr[columns[at] + 1])), values[at]
        if len(sums) == 1:
            kernels.vectors.fetch(data, indptr[ahead], min(indptr[ahead + 1] - indptr[ahead], 128))
            for entry in entries:
                sums[0, np.uint32(indices[entry])] += x * data[entry]
        if len(sums) > 1:
            for entry in entries:
                other, y = np.uint32(indices[entry]), data[entry]
                sums[0, other] += x * y
                sums[1, other] += x
                sums[2, other] += y
                sums[3, other] += x * x
                sums[4, other] += y * y
        for entry in entries:
            overlaps[np.uint32(indices[entry])] += 1
        length = indptr[columns[at] + 1] - indptr[columns[at]]
        if found + length < len(overlaps):
            for k in range(np.uint64(length)):
                met[np.uint64(found) + k] = indices[entries.start + k]
        found += length
    if found >= len(overlaps):
        for place in range(len(overlaps)):
            met[place] = place
    return min(found, len(overlaps))


@helper
def _weigh(
    form: int, own_size: float, sizes: Any, product: float, sums: Any, met: Any, shared: Any, values: Any
) -> None:
    """Writes to `values` the measure for each row in `met`, whose overlaps are `shared`. It clears their sums."""
    for k in range(len(met)):
        values[k] = product * shared[k]
    if len(sums):
        for k in range(len(met)):
            values[k], sums[0, np.uint32(met[k])] = sums[0, np.uint32(met[k])], 0
    if form == COSINE:
        for k in range(len(met)):
            values[k] /= own_size * sizes[np.uint32(met[k])]
    elif form != DOT:
        for k in range(len(met)):
            at = met[k]
            if form == PEARSON:
                values[k] = _pearson(shared[k], values[k], sums[1, at], sums[2, at], sums[3, at], sums[4, at])
                sums[1, at] = sums[2, at] = sums[3, at] = sums[4, at] = 0
            else:
                both = own_size + sizes[at]
                values[k] = shared[k] / (both - shared[k]) if form == JACCARD else 2 * shared[k] / both


@helper
def _threshold(weights: Any, bits: Any, k: int, bins: Any) -> float:
    """A little under the k-th largest weight, from a histogram of their leading bits. Lower ones skip the heap."""
    if len(weights) <= 2 * k:
        return 0.0
    for place in range(len(bins)):
        bins[place] = 0
    for place in range(len(weights)):
        bins[np.uint64(min(max((bits[place] >> 48) - LOWEST_BIN, 0), len(bins) - 1))] += 1
    for place in range(len(bins) - 1, 0, -1):
        k -= bins[place]
        if k <= 0:
            return float((1 + place % 16 / 16) * 2.0 ** (place // 16 - OCTAVES) * (1 - 1e-9) - 1e-11)
    return 0.0


@Kernel
def nearest_rows(
    form: int,
    min_overlap: int,
    shrinkage: float,
    query_indptr: I32s,
    query_indices: I32s,
    query_data: F64s,
    query_sizes: F64s,
    first_row: int,
    indptr: I32s,
    indices: I32s,
    data: F64s,
    sizes: F64s,
    usable: Bools,
    sums: OutF64Table,
    integers: OutI32Table,
    floats: OutF64Table,
    bits: I64s,
    bins: OutI32s,
    heap: OutF64Table,
    counts: OutI64s,
    neighbors: OutI32s,
    weights: OutF64s,
    overlaps: OutF32s,
) -> int:
    """Each query's heaviest others, as many as the heap has rows. The others are given by column.

    Query q is the other `first_row + q`, and no neighbor of itself. Sizes are norms for a cosine, and else lengths.
    `sums` is zeros, with rows for Σxy and, in a correlation, Σx, Σy, Σx² and Σy². Where all values are alike it has
    none. `integers` is three rows of zeros and `floats` two rows, whose second is also `bits`.
    """
    written, counted, met, shared, values, rough = 0, integers[0], integers[1], integers[2], floats[0], floats[1]
    for query in range(len(query_indptr) - 1):
        own, found = range(query_indptr[query], query_indptr[query + 1]), 0
        for k in range(_accumulate(own, query_indices, query_data, indptr, indices, data, counted, sums, met)):
            # Written every time and kept the first, which is quicker than a branch.
            other = np.uint32(met[k])
            overlap, counted[other] = counted[other], 0
            met[np.uint64(found)], shared[np.uint64(found)] = other, overlap
            found += overlap != 0
        _weigh(form, query_sizes[query], sizes, data[0] * data[0], sums, met[:found], shared, values)
        for k in range(found):
            counts_as = (shared[k] >= min_overlap) & usable[np.uint32(met[k])] & (met[k] != first_row + query)
            rough[k] = values[k] * (shared[k] / (shared[k] + shrinkage)) if counts_as & (values[k] > 0) else 0
        size, threshold = 0, max(_threshold(rough[:found], bits, len(heap), bins), 0)
        for k in range(found):
            if rough[k] <= threshold:
                continue
            weight = np.rint(values[k] * ROUNDING) / ROUNDING * (shared[k] / (shared[k] + shrinkage))
            if weight > 0 and size < len(heap):
                heap[size, 0], heap[size, 1], heap[size, 2] = weight, shared[k], met[k]
                size += 1
                if size == len(heap):
                    _heapify(heap, size)
            elif weight > 0 and _is_worse(heap, 0, weight, float(shared[k]), float(met[k])):
                _sink(heap, size, 0, weight, float(shared[k]), float(met[k]))
        if size < len(heap):
            _heapify(heap, size)
        for place in range(size - 1, -1, -1):
            weights[written + place], overlaps[written + place] = heap[0, 0], heap[0, 1]
            neighbors[written + place] = heap[0, 2]
            _sink(heap, place, 0, heap[place, 0], heap[place, 1], heap[place, 2])
        counts[query] = size
        written += size
    return written


@Kernel
def first_votes(indptr: I32s, indices: I32s, voters: I64s, wanted: OutI32s, entries: OutI64s, places: OutI64s) -> int:
    """Goes through the voters' rows of a CSR matrix in order, and takes up to `wanted[item]` entries for each item.

    Writes each entry's position to `entries` and its voter's place in `voters` to `places`. Returns how many.
    """
    count = 0
    for place in range(len(voters)):
        for entry in range(np.uint64(indptr[voters[place]]), np.uint64(indptr[voters[place] + 1])):
            if wanted[np.uint32(indices[entry])]:
                wanted[np.uint32(indices[entry])] -= 1
                entries[count], places[count] = entry, place
                count += 1
    return count
