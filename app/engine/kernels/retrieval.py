"""Choosing a list's candidates, in time that does not grow with the catalog.

A kernel whose name begins with `take` makes the items that it chooses ineligible, so that the next one finds others.
"""

from typing import Any

import numpy as np

from app.engine import kernels
from app.engine.kernels import F32s, F32Table, I8Table, I32s, Kernel, OutBools, OutF32s, OutI32s, helper, reordered
from app.engine.kernels.features import EMBEDDING_WIDTH

# Candidates are marked by their position modulo this, in a table that stays in the processor's nearest cache.
MARKS = 2**14
# The scores that `take` kernels tell apart.
LEAST, MOST = 1e-12, 1e12


@Kernel
def gather_votes(voted: I32s, votes: OutF32s, gathered: OutF32s) -> None:
    """Moves these items' votes out of the array of all items. An item that is named twice gets 0 the second time."""
    for k in range(len(voted)):
        gathered[k], votes[voted[k]] = votes[voted[k]], 0


@helper
def _keep_best(count: Any, k: int, chosen: Any, values: Any) -> Any:
    """Moves the k best of the first `count` items to the front. Returns their number, and a bar that all are above.

    It finds the bar by bisection. Counting the values above a bar is vectorised, and so beats quickselect.
    """
    if count <= k:
        return count, np.float32(0)
    low, high, above = np.float32(LEAST), np.float32(MOST), 0
    while above < k:
        middle, reaching = np.float32(np.sqrt(np.float64(low) * np.float64(high))), np.int32(0)
        if middle <= low or middle >= high:
            break
        for place in range(np.uint64(count)):
            reaching = np.int32(reaching + (values[place] > middle))
        if reaching > k:
            low = middle
        else:
            high, above = middle, int(reaching)
    # Those between the two bars are tied, and fill what room is left.
    kept, room = 0, k - above
    for place in range(np.uint64(count)):
        value = values[place]
        is_tied = (value > low) & (value <= high) & (room > 0)
        chosen[np.uint64(kept)], values[np.uint64(kept)] = chosen[place], value
        kept, room = kept + ((value > high) | is_tied), room - is_tied
    return min(kept, k), low


@helper
def _offer(item: Any, score: Any, is_eligible: Any, count: Any, bar: Any, k: int, chosen: Any, values: Any) -> Any:
    """Gathers an eligible item that beats the bar. When there is no more room, the best k stay and raise the bar."""
    chosen[np.uint64(count)], values[np.uint64(count)] = item, score
    count += (score > bar) & is_eligible
    return _keep_best(count, k, chosen, values) if count == len(chosen) else (count, bar)


@helper
def _take(count: Any, k: int, chosen: Any, values: Any, eligible: Any) -> Any:
    count, _ = _keep_best(count, k, chosen, values)
    for place in range(count):
        eligible[chosen[place]] = False
    return count


@Kernel
def take_listed(
    items: I32s, scores: F32s, floor: float, k: int, eligible: OutBools, chosen: OutI32s, values: OutF32s
) -> int:
    """Writes up to k of the best eligible of these items, whose `scores` are above the floor, and returns their number.

    They are in no order. The floor is not negative. `chosen` and `values` have room for well over k.
    """
    count, bar = 0, np.float32(floor)
    for place in range(len(items)):
        item = np.uint32(items[place])
        if item < len(eligible):
            count, bar = _offer(item, scores[place], eligible[item], count, bar, k, chosen, values)
    return int(_take(count, k, chosen, values, eligible))


@reordered
def take_nearest(
    centers: I8Table,
    starts: I32s,
    members: I32s,
    codes: I8Table,
    query: F32Table,
    closeness: OutF32s,
    budget: int,
    k: int,
    eligible: OutBools,
    chosen: OutI32s,
    values: OutF32s,
) -> int:
    """Like `take_listed`, where a member's score is the product of its code with the query, which is one row.

    Cluster c has the members from `starts[c]` to `starts[c + 1]`. Clusters are read in order of their centers'
    products, for which `closeness` is scratch, until `budget` eligible members have been scored.
    """
    count, bar, scored, vector = 0, np.float32(1e-6), 0, kernels.vectors.row_of(query, 0, EMBEDDING_WIDTH)
    for cluster in range(len(centers)):
        closeness[cluster] = kernels.vectors.total(kernels.vectors.row_like(centers, cluster, vector) * vector)
    for _ in range(len(centers)):
        cluster, closest = 0, closeness[0]
        for other in range(len(centers)):
            if closeness[other] > closest:
                cluster, closest = other, closeness[other]
        closeness[cluster] = -np.inf
        for place in range(starts[cluster], starts[cluster + 1]):
            kernels.vectors.fetch(codes, (place + 24) * EMBEDDING_WIDTH, 1)
            item = np.uint32(members[np.uint32(place)])
            if item < len(eligible) and eligible[item]:
                score = kernels.vectors.total(kernels.vectors.row_like(codes, place, vector) * vector)
                count, bar = _offer(item, score, True, count, bar, k, chosen, values)
                scored += 1
        if scored >= budget:
            break
    return int(_take(count, k, chosen, values, eligible))


@Kernel
def place_candidates(items: I32s, places: OutI32s, marks: OutBools) -> None:
    """Gives each candidate's entry of `places` one more than its place, and sets its mark. Both were zeros."""
    for k in range(len(items)):
        places[items[k]], marks[items[k] % MARKS] = k + 1, True


@Kernel
def find_places(items: I32s, wanted: I32s, places: OutI32s, found: OutI32s) -> None:
    """For each wanted item, one more than its place among `items`, or 0. `places` is zeros before and after."""
    for k in range(len(items)):
        places[items[k]] = k + 1
    for k in range(len(wanted)):
        found[k] = places[wanted[k]]
    for item in items:
        places[item] = 0
