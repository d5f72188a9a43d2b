"""Sparse items × items weights whose entry (j, i) says how well i completes a basket that holds j."""

import numpy as np

from app.engine.arrays import Floats, Ints, Sparse, row_ids, sparse, top, totals, with_values
from app.engine.data.baskets import Baskets
from app.engine.data.clock import Clock
from app.engine.runtime.threads import in_even_parts
from app.engine.solvers.item_weights import MOST_WEIGHTS, SHRINKAGE, Cooccurrence
from app.values import DAY

# A basket's weight halves in this time, down to a floor that keeps what is known of items that are out of season.
HALF_LIFE, OLD_BASKET = 90 * DAY, 0.02
# An item's trend is its count by this shorter half-life over its usual count, to this power.
TREND_HALF_LIFE, TREND_EXPONENT = 14 * DAY, 0.3
# A basket weighs (its other items)^−this, as a long one says less about each of its pairs.
SIZE_DAMPING = 0.5
# The power of an item's count that divides its weights. Confidence has 1. Less lets a well-known item say more.
OWN_EXPONENT = 0.75
# An item's habit is taken with this many imagined later baskets that lack it.
HABIT_DAMPING = 10
# From this habit on, an item keeps only this share of its weights.
FULL_HABIT, HABITUAL_SHARE = 0.8, 0.05
# Each look-alike that is ahead in an item's row, after the first, multiplies a look-alike's weight by this.
CROWDING, MOST_CROWDED = 0.8, 5
# Among this many best items, look-alikes go last. A full one keeps this share of its lead over the rest.
FRONT, LEAD_KEPT = 10, 0.01


def complement_weights(baskets: Baskets, clock: Clock, k: int) -> Sparse:
    """How many more baskets hold both items than chance would give, over a power of the first one's count.

    It is then scaled by the second item's trend and habit. Each row is in the order of its items.
    """
    matrix, sizes = baskets.matrix, np.diff(baskets.matrix.indptr)
    times = clock(baskets.time).astype(np.float64)

    def basket_weights(half_life: float) -> Floats:
        weights = (np.exp2((times - times.max()) / half_life) + OLD_BASKET) * (sizes - 1.0) ** -SIZE_DAMPING
        return np.asarray(weights / np.average(weights, weights=sizes))

    weights = basket_weights(HALF_LIFE)
    scaled = with_values(matrix, np.repeat(np.sqrt(weights).astype(np.float32), sizes))
    pairs = Cooccurrence(scaled, k, damping=0, by_cosine=False, budget=MOST_WEIGHTS)
    result, counts = pairs.products, pairs.squares
    own, other = row_ids(result.indptr), result.indices
    # Chance is reckoned among baskets of like size, as two items that are only in long ones often meet there anyway.
    size_class = np.log2(sizes).astype(int)
    for among in (weights * (size_class == each) for each in np.unique(size_class)):
        within = (among @ matrix).astype(np.float32)
        result.data -= within[own] * (within / np.float32(among.sum() + SHRINKAGE))[other]
    result.data *= ((counts + SHRINKAGE) ** -OWN_EXPONENT)[own]
    trends = ((basket_weights(TREND_HALF_LIFE) @ matrix + SHRINKAGE) / (counts + SHRINKAGE)) ** TREND_EXPONENT
    unhabitual = (1 - (habits(baskets) / FULL_HABIT) ** 2).clip(min=HABITUAL_SHARE)
    result.data *= (trends * unhabitual).astype(np.float32)[other]
    result.data[result.data < 0] = 0
    result.eliminate_zeros()
    result.sort_indices()
    return result


def habits(baskets: Baskets) -> Floats:
    """For each item, the share of its buyers' later baskets that hold it again.

    It is high for postage, which comes with the customer and not with anything else in the basket.
    """
    columns = baskets.matrix.T.tocsr()
    item, basket, size = row_ids(columns.indptr), columns.indices, columns.shape[0]
    user = baskets.user[basket]
    is_first = np.append(True, (item[1:] != item[:-1]) | (user[1:] != user[:-1]))
    later = np.searchsorted(baskets.user, user[is_first], "right") - basket[is_first] - 1
    return totals(item, ~is_first, size) / (totals(item[is_first], later, size) + HABIT_DAMPING)


def uncrowded(weights: Sparse, likeness: Floats) -> Sparse:
    """Lowers all but the best two of each item's look-alikes. `likeness` has a value from 0 to 1 for each entry."""
    alike, values = np.flatnonzero(likeness), weights.data.copy()
    row = np.searchsorted(weights.indptr, alike, "right") - 1
    alike = alike[np.lexsort((-values[alike], row))]
    ahead = np.cumsum(likeness[alike], dtype=np.float64) - likeness[alike]
    ahead -= ahead[np.searchsorted(row, row)]
    values[alike] *= CROWDING ** (likeness[alike] * (ahead - 1).clip(0, MOST_CROWDED))
    return with_values(weights, values)


def complements_first(scores: Floats, likeness: Floats, candidates: Ints) -> Floats:
    """A factor for each score that moves look-alikes to the end of the best ten candidates, and none out of them."""
    best, factors = top(scores, candidates, FRONT + 1), np.ones(len(scores))
    front, floor = best[:FRONT], scores[best[FRONT:]].sum()
    # The high power spares what is only partly alike, as a teapot is to the teacup of its set.
    factors[front] -= (1 - floor / scores[front]) * (1 - LEAD_KEPT ** (likeness[front] ** 4))
    return factors


def shared_baskets(baskets: Baskets, weights: Sparse) -> Ints:
    """For each entry of the weights, whose rows are sorted, the number of baskets that hold both items."""
    columns, sizes = baskets.matrix.T.tocsr(), np.diff(baskets.matrix.indptr)

    def part(start: int, stop: int) -> Ints:
        rows = weights[start:stop]
        wanted = sparse(np.ones(rows.nnz, np.float32), rows.indices, rows.indptr, rows.shape[1])
        return np.asarray((columns[start:stop] @ baskets.matrix).multiply(wanted).sorted_indices().data, np.int32)

    return np.concatenate(in_even_parts(columns @ sizes + 10, part))
