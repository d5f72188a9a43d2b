"""The inner loops of the signals, which turn a query and its candidates into features."""

from typing import Any

import numpy as np

from app.engine import kernels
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
    helper,
    reordered,
)

# The ways of weighting a history, as columns of a table.
WEIGHTINGS = ("all", "rare", "favorites", "last-1", "last-5", "last-20", "this-visit", "recent", "cart", "dislikes")
ALL, RARE, FAVORITES, LAST_1, LAST_5, LAST_20, THIS_VISIT, RECENT, CART, DISLIKES = range(len(WEIGHTINGS))
# The width of that table, at which one instruction handles all the weights of an item.
LANES = 16
# The components of a sequence embedding in a blend.
EMBEDDING_WIDTH = 64
# A candidate's row of a table is fetched from memory this many candidates before it is read.
AHEAD = 12
# In microseconds.
VISIT_HALF_LIFE, VISIT_LENGTH = 1800e6, 3600e6


@reordered
def weigh_history(
    items: I32s, strength: F64s, time: I64s, users: F64s, in_cart: int, recent_half_life: float, table: OutF32Table
) -> None:
    """Each column of a table of zeros gets one weighting of the history's items, at length 1.

    `DISLIKES` is never positive. `users` is how many have each item of the catalog: a rare one says more of a person.
    The last `in_cart` items are the cart. The table has one more row than there are items, as scratch.
    """
    count, latest = len(strength), float(time[len(time) - 1])
    by_1, by_5, by_20 = 1.0, 1.0, 1.0
    for k in range(count - 1, -1, -1):
        liked, age = max(strength[k], 0), max(latest - float(time[k]), 0)
        # That an item was liked at all says much, but a lukewarm rating must not count nearly as a favorite does.
        weight = min(liked, np.sqrt(0.3 * liked))
        table[k, ALL], table[k, FAVORITES], table[k, DISLIKES] = weight, liked * liked, strength[k] - liked
        table[k, LAST_1], table[k, LAST_5], table[k, LAST_20] = weight * by_1, weight * by_5, weight * by_20
        table[k, THIS_VISIT] = weight * np.exp2(np.float32(-min(age / VISIT_HALF_LIFE, 40)))
        table[k, RECENT] = weight * np.exp2(np.float32(-min(age / recent_half_life, 40)))
        table[k, RARE] = weight / np.sqrt(np.float32(users[items[k]] + 5))
        table[k, CART] = weight if k >= count - in_cart else 0
        if liked > 0:
            by_1, by_5, by_20 = max(by_1 * 0.35, 1e-12), max(by_5 * 0.84, 1e-12), max(by_20 * 0.966, 1e-12)
    squares = kernels.vectors.row_of(table, count, LANES)
    for k in range(count):
        row = kernels.vectors.row_of(table, k, LANES)
        squares = squares + row * row
    kernels.vectors.set_row(table, count, squares)
    for lane in range(LANES):
        table[count, lane] = 1 / np.sqrt(count if lane == DISLIKES else max(table[count, lane], 1e-20))
    factors = kernels.vectors.row_of(table, count, LANES)
    for k in range(count):
        kernels.vectors.set_row(table, k, kernels.vectors.row_of(table, k, LANES) * factors)


@helper
def _fetch_ahead(table: Any, items: Any, c: int) -> None:
    if c + AHEAD < len(items):
        kernels.vectors.fetch(table, items[c + AHEAD] * table.shape[1], table.shape[1])


@reordered
def dot_rows(table: F32Table, items: I32s, vectors: F32Table, products: OutF32Table) -> None:
    """products[v, c] is vector v times the table's row for candidate c, or 0 if it has none."""
    for c in range(len(items)):
        _fetch_ahead(table, items, c)
        for v in range(len(vectors)):
            total = np.float32(0)
            if items[c] < len(table):
                row = table[items[c]]
                for d in range(len(row)):
                    total += row[d] * vectors[v, d]
            products[v, c] = total


@reordered
def sum_sequence(
    directions: F32Table, lengths: F32s, by_place: F32s, history: I32s, strength: F64s, weights: OutF32s, total: OutF32s
) -> None:
    """Sums the embeddings of a history's last items, each times `by_place` from the end, to a vector of length 1.

    `weights` gets the factor of each item's direction in it. Both it and `total` were zeros.
    """
    used, squares = 0, np.float32(0)
    for k in range(len(history) - 1, -1, -1):
        if used < len(by_place) and strength[k] != 0 and history[k] < len(lengths):
            amount = np.copysign(np.sqrt(min(abs(strength[k]), 1)), strength[k])
            weights[k], used = lengths[history[k]] * by_place[used] * amount, used + 1
            weight, row = weights[k], directions[history[k]]
            for d in range(len(total)):
                total[d] += weight * row[d]
    for d in range(len(total)):
        squares += total[d] * total[d]
    length = np.sqrt(squares) if squares > 0 else np.float32(1)
    for d in range(len(total)):
        total[d] /= length
    for k in range(len(weights)):
        weights[k] /= length


@reordered
def sequence_features(
    directions: F32Table, trust: F32s, items: I32s, vector: F32Table, last: I32s, features: OutF32Table
) -> None:
    """Each candidate's cosine with the vector, that times its trust, and its largest cosine with another of `last`."""
    wanted = kernels.vectors.row_of(vector, 0, EMBEDDING_WIDTH)
    for item in items:
        kernels.vectors.fetch(trust, item, 1)
    for c in range(len(items)):
        _fetch_ahead(directions, items, c)
        item = items[c]
        if item >= len(directions):
            continue
        row, closest = kernels.vectors.row_like(directions, item, wanted), np.float32(0)
        for other in last:
            cosine = kernels.vectors.total(row * kernels.vectors.row_like(directions, other, row))
            closest = max(closest, cosine * np.float32(other != item))
        total = kernels.vectors.total(row * wanted)
        features[0, c], features[1, c], features[2, c] = total, total * trust[item], closest


@helper
def _fetch_sparse_rows(indptr: Any, indices: Any, data: Any, items: Any) -> None:
    for item in items:
        kernels.vectors.fetch(indices, indptr[item], 1)
        kernels.vectors.fetch(data, indptr[item], 1)


@reordered
def dot_sparse_rows(
    indptr: I32s, indices: I32s, data: F64s, items: I32s, vectors: F32Table, lengths: F32s, products: OutF32Table
) -> None:
    """products[v, c] is vector v times the row for candidate c, over that vector's entry of `lengths`."""
    _fetch_sparse_rows(indptr, indices, data, items)
    for v in range(len(vectors)):
        vector = vectors[v]
        for c in range(len(items)):
            total, item = 0.0, np.uint32(items[c])
            for entry in range(np.uint64(indptr[item]), np.uint64(indptr[item + 1])):
                total += data[entry] * vector[np.uint32(indices[entry])]
            products[v, c] = total / lengths[v]


@reordered
def sum_sparse_rows(
    indptr: I32s, indices: I32s, data: F64s, items: I32s, weights: F32Table, sums: OutF32Table, lengths: OutF32s
) -> None:
    """Fills each row of zeros in `sums` with Σ weight × row, by its row of `weights`. A length of 0 is given as 1."""
    _fetch_sparse_rows(indptr, indices, data, items)
    for v in range(len(sums)):
        vector, squares = sums[v], 0.0
        for k in range(len(items)):
            for entry in range(np.uint64(indptr[items[k]]), np.uint64(indptr[items[k] + 1])):
                before = vector[np.uint32(indices[entry])]
                after = vector[np.uint32(indices[entry])] = before + np.float32(weights[v, k] * data[entry])
                squares += float(after) ** 2 - float(before) ** 2
        lengths[v] = np.sqrt(squares) if squares > 0 else 1


@reordered
def popularity_features(table: F32Table, history: I32s, weights: F32Table, items: I32s, features: OutF32Table) -> None:
    """Each candidate's row of the table, and then its first entry less the weighted mean of the history's.

    The table's last row stands for any newer item.
    """
    usual, last = np.float32(0), len(table) - 1
    for k in range(len(history)):
        usual += table[min(history[k], last), 0] * weights[k, ALL] * weights[k, ALL]
    for c in range(len(items)):
        _fetch_ahead(table, items, c)
        row = table[min(items[c], last)]
        for feature in range(len(row)):
            features[feature, c] = row[feature]
        features[len(row), c] = row[0] - usual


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
