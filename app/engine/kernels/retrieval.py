"""Choosing a list's candidates, in time that does not grow with the catalog.

A kernel whose name begins with `take` makes the items that it chooses ineligible, so that the next one finds others.
"""

from typing import Any

import numpy as np

from app.engine.kernels import (
    F32s,
    F32Table,
    F64s,
    I8Table,
    I32s,
    Kernel,
    OutBools,
    OutF32s,
    OutI32s,
    helper,
    reordered,
)
from app.engine.kernels.ranking import put_largest_first


@reordered
def add_votes(
    indptr: I32s,
    indices: I32s,
    data: F32s,
    history: I32s,
    weightings: F32Table,
    shares: F32s,
    width: int,
    negligible: float,
    count: int,
    votes: OutF32s,
    voted: OutI32s,
) -> int:
    """Each item of the history adds the first `width` entries of its row, times Σ share × weighting, to `votes`.

    The first `count` places of `voted` name the items that have votes. Returns their new number.
    """
    # The rows lie far apart in memory. Reading the start of each in a short loop lets those waits overlap.
    for row in history:
        if row < len(indptr) - 1 and indptr[row] < len(indices):
            voted[count] = indices[indptr[row]] + (data[indptr[row]] > 0)
    for k in range(len(history)):
        weight, row = np.float32(0), history[k]
        for weighting in range(len(shares)):
            weight += shares[weighting] * weightings[weighting, k]
        if abs(weight) > negligible and row < len(indptr) - 1:
            for entry in range(np.uint64(indptr[row]), np.uint64(min(indptr[row + 1], indptr[row] + width))):
                item = np.uint32(indices[entry])
                before = votes[item]
                # Written every time and kept if it is new, which is quicker than a branch.
                votes[item], voted[np.uint64(count)] = before + weight * data[entry], item
                count += before == 0
    return count


@Kernel
def gather_votes(voted: I32s, votes: OutF32s, gathered: OutF32s) -> None:
    """Moves these items' votes out of the array of all items. An item that is named twice gets 0 the second time."""
    for k in range(len(voted)):
        gathered[k], votes[voted[k]] = votes[voted[k]], 0


@helper
def _offer(item: Any, score: Any, count: Any, bar: Any, k: int, chosen: Any, values: Any) -> Any:
    """Adds an item to those gathered, if it beats the bar. Whenever there are 2k, the best k stay and raise the bar."""
    chosen[np.uint64(count)], values[np.uint64(count)] = item, score
    count += score > bar
    if count >= 2 * k:
        put_largest_first(values, chosen, count, k)
        return k, values[k]
    return count, bar


@helper
def _take(count: Any, k: int, chosen: Any, values: Any, eligible: Any) -> Any:
    if count > k:
        put_largest_first(values, chosen, count, k)
    for place in range(min(count, k)):
        eligible[chosen[place]] = False
    return min(count, k)


@Kernel
def take_listed(
    items: I32s, scores: F32s, floor: float, k: int, eligible: OutBools, chosen: OutI32s, values: OutF32s
) -> int:
    """Writes up to k of the best eligible of these items, whose `scores` are above the floor, and returns their number.

    They are in no order. `chosen` and `values` have room for 2k.
    """
    count, bar = 0, np.float32(floor)
    for place in range(len(items)):
        if scores[place] > bar and items[place] < len(eligible) and eligible[items[place]]:
            count, bar = _offer(items[place], scores[place], count, bar, k, chosen, values)
    return int(_take(count, k, chosen, values, eligible))


@Kernel
def take_among(
    items: I32s, scores: F64s, floor: float, k: int, eligible: OutBools, chosen: OutI32s, values: OutF32s
) -> int:
    """The same, where `scores` has an entry for each item of the catalog."""
    count, bar, size = 0, np.float32(floor), min(len(scores), len(eligible))
    for item in items:
        if item < size and np.float32(scores[item]) > bar and eligible[item]:
            count, bar = _offer(item, np.float32(scores[item]), count, bar, k, chosen, values)
    return int(_take(count, k, chosen, values, eligible))


@reordered
def take_nearest(
    starts: I32s,
    members: I32s,
    codes: I8Table,
    query: F32s,
    closeness: OutF32s,
    budget: int,
    k: int,
    eligible: OutBools,
    chosen: OutI32s,
    values: OutF32s,
) -> int:
    """The same, by the product of the query with each member's code, where that is positive.

    Cluster c has the members from `starts[c]` to `starts[c + 1]`. Clusters are read in order of their `closeness`,
    which this overwrites, until `budget` eligible members have been scored.
    """
    count, bar, scored = 0, np.float32(1e-6), 0
    for _ in range(len(closeness)):
        cluster = 0
        for other in range(len(closeness)):
            if closeness[other] > closeness[cluster]:
                cluster = other
        closeness[cluster] = -np.inf
        for place in range(np.uint64(starts[cluster]), np.uint64(starts[cluster + 1])):
            if members[place] < len(eligible) and eligible[np.uint32(members[place])]:
                score, scored = np.float32(0), scored + 1
                for d in range(codes.shape[1]):
                    score += np.float32(codes[place, d]) * query[d]
                if score > bar:
                    count, bar = _offer(members[place], score, count, bar, k, chosen, values)
        if scored >= budget:
            break
    return int(_take(count, k, chosen, values, eligible))


@Kernel
def find_places(items: I32s, wanted: I32s, places: OutI32s, found: OutI32s) -> None:
    """For each wanted item, one more than its place among `items`, or 0. `places` is zeros before and after."""
    for k in range(len(items)):
        places[items[k]] = k + 1
    for k in range(len(wanted)):
        found[k] = places[wanted[k]]
    for item in items:
        places[item] = 0
