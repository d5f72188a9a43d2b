"""Nearest neighbors among sparse vectors, and their votes."""

from typing import Any

import numpy as np

from app.engine.kernels import Bools, F64s, I32s, I64s, Kernel, OutF64s, OutF64Table, OutI32s, OutI64s, helper

DOT, COSINE, JACCARD, DICE, PEARSON = range(5)
# As in `measures`, whose values these must equal.
NOISE, ROUNDING = 1e-12, 1e12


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
    touched: OutI32s,
    heap: OutF64Table,
    counts: OutI64s,
    neighbors: OutI32s,
    weights: OutF64s,
    overlaps: OutF64s,
) -> int:
    """Each query's heaviest others, as many as the heap has rows. The others are given by column.

    Query q is the other `first_row + q`, and no neighbor of itself. Sizes are norms for a cosine, and else lengths.
    `sums` is zeros, with a row for each other: the overlap, Σxy, and for a correlation Σx, Σy, Σx² and Σy².
    """
    written = 0
    for query in range(len(query_indptr) - 1):
        found = 0
        for own in range(query_indptr[query], query_indptr[query + 1]):
            x, column = query_data[own], query_indices[own]
            first, length = indptr[column], indptr[column + 1] - indptr[column]
            # With repeats, which is quicker than a test for them. Once there are as many as others, all are looked at.
            if found + length < len(sums):
                for k in range(np.uint64(length)):
                    touched[np.uint64(found) + k] = indices[np.uint64(first) + k]
            found += length
            for entry in range(np.uint64(indptr[column]), np.uint64(indptr[column + 1])):
                other, y = np.uint32(indices[entry]), data[entry]
                sums[other, 0] += 1
                sums[other, 1] += x * y
                if form == PEARSON:
                    sums[other, 2] += x
                    sums[other, 3] += y
                    sums[other, 4] += x * x
                    sums[other, 5] += y * y
        size, bar, own_size = 0, 0.0, query_sizes[query]
        for place in range(np.uint64(min(found, len(sums)))):
            other = np.uint32(touched[place]) if found < len(sums) else np.uint32(place)
            overlap, value = sums[other, 0], sums[other, 1]
            sums[other, 0] = sums[other, 1] = 0
            if form == COSINE:
                # Most are ruled out without a division.
                if value * overlap <= bar * own_size * sizes[other] * (overlap + shrinkage):
                    continue
                value /= own_size * sizes[other]
            elif overlap == 0:
                continue
            elif form == JACCARD:
                value = overlap / (own_size + sizes[other] - overlap)
            elif form == DICE:
                value = 2 * overlap / (own_size + sizes[other])
            elif form == PEARSON:
                value = _pearson(overlap, value, sums[other, 2], sums[other, 3], sums[other, 4], sums[other, 5])
                sums[other, 2] = sums[other, 3] = sums[other, 4] = sums[other, 5] = 0
            weight = np.rint(value * ROUNDING) / ROUNDING * (overlap / (overlap + shrinkage))
            if weight <= bar or overlap < min_overlap or other == first_row + query or not usable[other]:
                continue
            if size < len(heap):
                heap[size, 0], heap[size, 1], heap[size, 2] = weight, overlap, other
                size += 1
                if size < len(heap):
                    continue
                _heapify(heap, size)
            elif _is_worse(heap, 0, weight, overlap, float(other)):
                _sink(heap, size, 0, weight, overlap, float(other))
            # A little low, so that a tie still comes to the exact comparison.
            bar = max(heap[0, 0] * (1 - 1e-9) - 1e-11, 0.0)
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
    """Takes the voters' entries in turn, while an item's count in `wanted` lasts. Gives each with its voter's place."""
    count = 0
    for place in range(len(voters)):
        for entry in range(np.uint64(indptr[voters[place]]), np.uint64(indptr[voters[place] + 1])):
            if wanted[np.uint32(indices[entry])]:
                wanted[np.uint32(indices[entry])] -= 1
                entries[count], places[count] = entry, place
                count += 1
    return count
