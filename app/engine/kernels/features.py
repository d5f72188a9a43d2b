"""The inner loops of the signals, which turn a query and its candidates into features."""

import numpy as np

from app.engine.kernels import (
    Bools,
    F32s,
    F32Table,
    F64s,
    F64Table,
    I16s,
    I32s,
    I64s,
    Kernel,
    OutF32s,
    OutF32Table,
    reordered,
)

# The ways of weighting a history, as rows of a table.
WEIGHTINGS = ("all", "rare", "favorites", "last-1", "last-5", "last-20", "this-visit", "recent", "cart", "dislikes")
ALL, RARE, FAVORITES, LAST_1, LAST_5, LAST_20, THIS_VISIT, RECENT, CART, DISLIKES = range(len(WEIGHTINGS))
# In microseconds.
VISIT_HALF_LIFE, VISIT_LENGTH = 1800e6, 3600e6


@reordered
def weigh_history(
    strength: F64s, users: F64s, time: I64s, in_cart: int, recent_half_life: float, table: OutF32Table
) -> None:
    """Each row of the table gets one weighting of the history's items, at length 1. The last is never positive.

    `users` is how many have each item: a rare one says more of a person. The last `in_cart` items are the cart.
    """
    count, latest = len(strength), float(time[len(time) - 1])
    by_1, by_5, by_20 = 1.0, 1.0, 1.0
    for k in range(count - 1, -1, -1):
        liked, age = max(strength[k], 0), max(latest - float(time[k]), 0)
        # That an item was liked at all says much, but a lukewarm rating must not count nearly as a favorite does.
        weight = min(liked, np.sqrt(0.3 * liked))
        table[ALL, k], table[FAVORITES, k], table[DISLIKES, k] = weight, liked * liked, strength[k] - liked
        table[LAST_1, k], table[LAST_5, k], table[LAST_20, k] = weight * by_1, weight * by_5, weight * by_20
        table[THIS_VISIT, k] = weight * np.exp2(np.float32(-min(age / VISIT_HALF_LIFE, 40)))
        table[RECENT, k] = weight * np.exp2(np.float32(-min(age / recent_half_life, 40)))
        table[RARE, k] = weight / np.sqrt(np.float32(users[k] + 5))
        table[CART, k] = weight if k >= count - in_cart else 0
        if liked > 0:
            by_1, by_5, by_20 = max(by_1 * 0.35, 1e-12), max(by_5 * 0.84, 1e-12), max(by_20 * 0.966, 1e-12)
    for row in range(len(table)):
        squares = 0.0
        for k in range(count):
            squares += float(table[row, k]) ** 2
        factor = 1 / np.sqrt(count if row == DISLIKES else max(squares, 1e-20))
        for k in range(count):
            table[row, k] *= factor


@reordered
def dot_rows(table: F32Table, items: I32s, vectors: F32Table, products: OutF32Table) -> None:
    """products[v, c] is vector v times the table's row for candidate c, or 0 if it has none."""
    for c in range(len(items)):
        for v in range(len(vectors)):
            total = np.float32(0)
            if items[c] < len(table):
                row = table[items[c]]
                for d in range(len(row)):
                    total += row[d] * vectors[v, d]
            products[v, c] = total


@reordered
def sequence_features(
    directions: F32Table, trust: F32s, items: I32s, vector: F32s, last: I32s, features: OutF32Table
) -> None:
    """Each candidate's cosine with the vector, that times its trust, and its largest cosine with another of `last`."""
    for c in range(len(items)):
        if items[c] >= len(directions):
            continue
        row, total, closest = directions[items[c]], np.float32(0), np.float32(0)
        for d in range(len(row)):
            total += row[d] * vector[d]
        for other in last:
            cosine = np.float32(0)
            for d in range(len(row)):
                cosine += row[d] * directions[other, d]
            closest = max(closest, cosine * (other != items[c]))
        features[0, c], features[1, c], features[2, c] = total, total * trust[items[c]], closest


@reordered
def dot_sparse_rows(indptr: I32s, indices: I32s, data: F64s, items: I32s, vector: F32s, products: OutF32s) -> None:
    for c in range(len(items)):
        total = 0.0
        for entry in range(np.uint64(indptr[items[c]]), np.uint64(indptr[items[c] + 1])):
            total += data[entry] * vector[np.uint32(indices[entry])]
        products[c] = total


@reordered
def sum_sparse_rows(indptr: I32s, indices: I32s, data: F64s, items: I32s, weights: F32s, vector: OutF32s) -> float:
    """Fills a vector of zeros with Σ weight × row, and returns its length."""
    squares = 0.0
    for k in range(len(items)):
        for entry in range(np.uint64(indptr[items[k]]), np.uint64(indptr[items[k] + 1])):
            before = vector[np.uint32(indices[entry])]
            after = vector[np.uint32(indices[entry])] = before + np.float32(weights[k] * data[entry])
            squares += float(after) ** 2 - float(before) ** 2
    return float(np.sqrt(max(squares, 0)))


@reordered
def trend_features(
    short: F64s, medium: F64s, long: F64s, factors: F64Table, items: I32s, features: OutF32Table
) -> None:
    """Each count against the mean item's, and the first two against what the third would lead one to expect.

    The first row of `factors` turns each trend's weights into counts, and the second counts into shares of the mean.
    """
    decays, scales = factors[0], factors[1]
    # The scattered reads come first, so that they overlap.
    for c in range(len(items)):
        item = items[c]
        features[0, c], features[1, c], features[2, c] = (
            short[item] * decays[0],
            medium[item] * decays[1],
            long[item] * decays[2],
        )
    for c in range(len(items)):
        a, b, z = max(features[0, c], 0), max(features[1, c], 0), max(features[2, c], 0)
        features[0, c] = np.log(np.float32(0.1 + 0.9 * a * scales[0]))
        features[1, c] = np.log(np.float32(0.1 + 0.9 * b * scales[1]))
        features[2, c] = np.log(np.float32(0.1 + 0.9 * z * scales[2]))
        features[3, c] = np.log(np.float32((a + 2) / (z * scales[2] / scales[0] + 2)))
        features[4, c] = np.log(np.float32((b + 2) / (z * scales[2] / scales[1] + 2)))


@reordered
def age_features(appeared: I64s, is_unknown: Bools, now: int, half_life: float, features: OutF32Table) -> None:
    """How young each candidate is, on a scale of logarithms, and whether it is young and unknown to the model."""
    for c in range(len(appeared)):
        youth = max(np.log2(np.float32(32 / (max(now - appeared[c], 0) / half_life + 1 / 32))), 0)
        features[0, c], features[1, c] = youth, is_unknown[c] and youth > 2


# The rows that `repeat_features` fills, in the order of the `repeats` signal's features.
COUNT, SHARE, LAST_VISIT, LAST_VISITS, MANY_VISITS, LATELY, THIS_SEASON, TIME_SINCE, DUE, STRENGTH, VISITS_SINCE = (
    range(11)
)


@Kernel
def repeat_features(
    items: I32s,
    types: I16s,
    values: F64s,
    times: I64s,
    orders: I64s,
    type_weights: F64s,
    now: int,
    half_life: float,
    intervals: F32s,
    places: I32s,
    features: OutF32Table,
) -> float:
    """Fills a table of zeros from one user's events. Item i is candidate `places[i] - 1`.

    A visit is one order, or one event that has none. Returns the number of events that speak for their item.
    """
    visits, count, order = 0, 0, 0
    for k in range(len(items) - 1, -1, -1):
        if not (types[k] == 0 or (type_weights[types[k]] > 0 and values[k] > 0)):
            continue
        visits += orders[k] == 0 or orders[k] != order
        count, order, c = count + 1, orders[k], places[items[k]] - 1
        if c < 0:
            continue
        # Within a visit only the order counts, since a posted history has no times.
        age = max(float(now) - float(times[k]), VISIT_LENGTH)
        if features[COUNT, c] == 0:
            features[TIME_SINCE, c] = np.log2(1 + min(age / half_life, 1e3) * 8)
            features[VISITS_SINCE, c] = visits
        # The mean interval between this user's repeats, with the item's usual one as a prior, is worked out below.
        features[DUE, c], features[COUNT, c] = age, features[COUNT, c] + 1
        features[LAST_VISIT, c] += np.exp2(-min(1.5 * (visits - 1), 40))
        features[LAST_VISITS, c] += np.exp2(-min((visits - 1) / 3, 40))
        features[MANY_VISITS, c] += np.exp2(-min((visits - 1) / 12, 40))
        features[LATELY, c] += np.exp2(-min(age / half_life, 40))
        features[THIS_SEASON, c] += np.exp2(-min(age / half_life / 5, 40))
        features[STRENGTH, c] = max(features[STRENGTH, c], type_weights[types[k]] * (1 + np.log(max(values[k], 1)) / 4))
    for c in range(features.shape[1]):
        if features[COUNT, c]:
            since = (np.exp2(np.float64(features[TIME_SINCE, c])) - 1) / 8 * half_life
            interval = (max(features[DUE, c] - since, 0) + intervals[c]) / features[COUNT, c] + VISIT_LENGTH
            features[DUE, c] = np.log2(since / interval + 0.03)
            features[SHARE, c] = features[COUNT, c] / (visits + 1)
    return count
