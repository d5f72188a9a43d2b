"""How often items occur with or near each other, and regressions on those counts. Each keeps an item's k largest."""

from typing import Any

import numpy as np

from app.engine.kernels import F32s, I32s, I64s, Kernel, OutF32s, OutF32Table, OutI32s, helper, reordered
from app.engine.kernels.ranking import put_largest_first


@helper
def _keep_closest(
    item: int, count: int, norms: Any, shrinkage: float, sums: Any, met: Any, keys: Any, neighbors: Any, totals: Any
) -> None:
    """Of the items in `met`, writes those whose sums are largest against their norms. It clears `sums`."""
    sums[item] = 0
    for k in range(count):
        keys[k] = sums[met[k]] / (norms[item] * norms[met[k]] + np.float32(shrinkage))
    if count > len(neighbors):
        put_largest_first(keys, met, count, len(neighbors))
    for k in range(count):
        if k < len(neighbors):
            neighbors[k], totals[k] = met[k], sums[met[k]]
        sums[met[k]] = 0


@Kernel
def closest_by_users(
    start: int,
    column_indptr: I32s,
    column_indices: I32s,
    column_data: F32s,
    indptr: I32s,
    indices: I32s,
    data: F32s,
    norms: F32s,
    shrinkage: float,
    sums: OutF32s,
    met: OutI32s,
    keys: OutF32s,
    room: I64s,
    neighbors: OutI32s,
    totals: OutF32s,
) -> None:
    """The entries of XᵀX with the largest cosines, for the items from `start` on. X is positive.

    `room` has the offsets in `neighbors` and `totals` between which each item's entries go.
    """
    for row in range(len(room) - 1):
        item, count = start + row, 0
        for own in range(column_indptr[item], column_indptr[item + 1]):
            user, value = column_indices[own], column_data[own]
            for entry in range(np.uint64(indptr[user]), np.uint64(indptr[user + 1])):
                other = np.uint32(indices[entry])
                # Written every time and kept the first, which is quicker than a branch.
                met[np.uint64(count)] = other
                count += sums[other] == 0
                sums[other] += value * data[entry]
        low, high = room[row], room[row + 1]
        _keep_closest(item, count, norms, shrinkage, sums, met, keys, neighbors[low:high], totals[low:high])


@Kernel
def closest_by_steps(
    start: int,
    item_starts: I32s,
    occurrences: I32s,
    users: I32s,
    indptr: I64s,
    items: I32s,
    after: F32s,
    before: F32s,
    norms: F32s,
    shrinkage: float,
    sums: OutF32s,
    met: OutI32s,
    keys: OutF32s,
    room: I64s,
    neighbors: OutI32s,
    totals: OutF32s,
) -> None:
    """Like `closest_by_users`, for pairs that are near in a history. At s steps they count after[s] or before[s]."""
    for row in range(len(room) - 1):
        item, count = start + row, 0
        for occurrence in range(item_starts[item], item_starts[item + 1]):
            at = occurrences[occurrence]
            first, stop = indptr[users[occurrence]], indptr[users[occurrence] + 1]
            for place in range(max(first, at + 1 - len(before)), min(stop, at + len(after))):
                other, weight = np.uint32(items[place]), after[place - at] if place >= at else before[at - place]
                met[np.uint64(count)] = other
                count += (sums[other] == 0) & (weight > 0)
                sums[other] += weight
        low, high = room[row], room[row + 1]
        _keep_closest(item, count, norms, shrinkage, sums, met, keys, neighbors[low:high], totals[low:high])


@reordered
def regress_on_neighbors(
    start: int,
    stop: int,
    indptr: I32s,
    indices: I32s,
    products: F32s,
    diagonal: F32s,
    sweeps: int,
    places: OutI32s,
    gram: OutF32Table,
    residual: OutF32s,
    weights: OutF32s,
) -> None:
    """Each item's non-negative ridge regression on its neighbors, by coordinate descent.

    The sparse matrix holds each item's largest products, and `diagonal` its product with itself plus the penalty.
    `weights` is zeros, and gets a coefficient for each entry. `places` is zeros, and `gram` has a spare first column.
    """
    for item in range(start, stop):
        first, count = indptr[item], indptr[item + 1] - indptr[item]
        for k in range(count):
            places[indices[first + k]], residual[k + 1] = k + 1, products[first + k]
        for k in range(count):
            neighbor = indices[first + k]
            for column in range(count + 1):
                gram[k, column] = 0
            for entry in range(np.uint64(indptr[neighbor]), np.uint64(indptr[neighbor + 1])):
                gram[k, np.uint32(places[np.uint32(indices[entry])])] = products[entry]
            gram[k, k + 1] = diagonal[neighbor]
        # A product that only one of the two items has kept is known all the same.
        for k in range(count):
            for other in range(k):
                gram[k, other + 1] = gram[other, k + 1] = max(gram[k, other + 1], gram[other, k + 1])
        for _ in range(sweeps):
            for k in range(count):
                step = max(residual[k + 1] / gram[k, k + 1], -weights[first + k])
                if step != 0:
                    weights[first + k] += step
                    for column in range(count + 1):
                        residual[column] -= step * gram[k, column]
        for k in range(count):
            places[indices[first + k]] = 0
