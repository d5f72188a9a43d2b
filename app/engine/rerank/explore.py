"""Gives a bounded share of a list's places to new and little-known items, by Thompson sampling."""

from math import ceil
from random import Random

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.kernels import rerank as kernels
from app.engine.rerank.diversity import Caps, Cosines
from app.engine.rerank.ranked import RankedList, ScoredItem
from app.engine.rerank.trials import HOPE, LEARNED_USERS, NEWEST_ITEMS, Pool

EXPLORE = "explore"
# For each of the pool's rings: how many of its items a list considers, and a factor for their draws.
SAMPLE_SIZES, RING_WEIGHTS = (NEWEST_ITEMS, 16, 8, 8, 8), np.array([2.0, 1, 1, 1, 1])
# The order in which the rings are served, highest first. The items that have earned their places come first in half of
# the lists and last in the others, so neither they nor the untried can starve the rest. But a recent item stays ahead
# of the long tail, as it was before it had proved itself.
PRECEDENCE = np.array([[2.0, 2, 3, 3, 1], [4, 4, 3, 1, 2]])
# The first round of draws decides. The others show how likely that outcome was.
ROUNDS = 24
ROUND_NUMBERS = np.arange(ROUNDS)
LEAST_PROPENSITY = 1e-6
# So many of the list's first items, and of those that the user liked last, stand for their taste.
TASTE_LISTED, TASTE_LIKED = 10, 30
# A mean squared cosine of about this size says nothing, and no likeness counts for more than this many times the usual.
FAINT, MOST_SUITABLE = 0.004, 4


def explore(
    ranked: RankedList,
    share: float,
    asker: Query,
    pool: Pool,
    state: DatasetState,
    eligible: Mask,
    caps: Caps,
    cosines: Cosines | None,
) -> None:
    """Puts explored items into a finished list, which grows by them. `eligible` is what could join it."""
    first = max(sum(entry.scorer is None for entry in ranked), int(share < 1))
    free, random = len(ranked) - first, Random(asker.seed)
    # Rounded, so that 0.07 × 100 is not a little over 7.
    wanted = min(round(share * len(ranked), 9), free)
    rounding, turn, key, offset = (random.random() for _ in range(4))
    if (count := int(wanted + rounding)) <= 0:
        return
    products, rings, sampled = _sample(
        pool, state.products.with_any(eligible) if state.products else eligible, key, ceil(wanted)
    )
    if not len(products):
        return

    taste = [entry.item for entry in ranked[:TASTE_LISTED]] + asker.liked[-TASTE_LIKED:].tolist()
    suitability = _suitability(products, taste, pool.typical, cosines)
    # Of the items that do well, those with the fewest users have the most need of places.
    weights = np.sqrt(suitability) * RING_WEIGHTS[rings] / (1 + state.item_stats.user_counts[products] / LEARNED_USERS)
    # An item's record comes from users whom it suits, so suiting this one well does not lower its bar.
    bars, draws = pool.bars[products] / np.minimum(suitability, 1), np.empty((ROUNDS, len(products)))
    kernels.thompson_draws(asker.seed % 2**63, products, pool.shapes, pool.scales, bars, weights, HOPE, draws)
    # A merit is the ring's precedence plus a fraction that grows with the draw, or 0 under the bar.
    precedence = PRECEDENCE.take(rings, axis=1).take((ROUND_NUMBERS + (turn < 0.5)) % 2, axis=0)
    merits = (draws > 0) * precedence + draws / (1 + draws)

    chosen: dict[int, int] = {}
    for place in np.argsort(-merits[0])[: np.count_nonzero(merits[0])].tolist():
        if len(chosen) < count and (item := _variant(int(products[place]), state, eligible)) is not None:
            chosen[place] = item
            caps.take(item)
    if not chosen:
        return
    ladders, score = np.sort(merits), np.inf
    for k, (own, item) in enumerate(chosen.items()):
        shape, scale = pool.shapes[products[own]], pool.scales[products[own]]
        chance = kernels.chance_of_place(
            merits, ladders, precedence, own, wanted, shape, scale, bars[own], weights[own]
        )
        # Where caps barred better candidates, the item has a place that its draws alone could hardly have won.
        propensity = max(chance * sampled.item(own), LEAST_PROPENSITY)
        # One place in each equal stretch of the list. The item takes the score of the one that it pushes down.
        place = first + int((k + offset) * free / len(chosen))
        score = min(score, ranked[place].score)
        ranked.insert(place, ScoredItem(item, score, EXPLORE, score, propensity=propensity))


def _sample(pool: Pool, eligible: Mask, key: float, places: int) -> tuple[Ints, Ints, Floats]:
    """Some eligible products from each ring, with the number of their ring and their chance of being sampled."""
    room = sum(SAMPLE_SIZES) + 2 * len(SAMPLE_SIZES) * places
    products, rings, shares, count = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room), 0
    for number, (ring, size) in enumerate(zip(pool.rings, SAMPLE_SIZES, strict=True)):
        part = slice(count, count + size + 2 * (places - 1))
        rings[part] = number
        count += kernels.walk_ring(*ring, key, eligible, products[part], shares[part])
    return products[:count], rings[:count], shares[:count]


def _suitability(products: Ints, taste: list[int], typical: Ints, cosines: Cosines | None) -> Floats:
    """How much more each product is like this user's items than like anyone's. It is 1 for one that is like nothing."""
    if cosines is None:
        return np.ones(len(products))
    # Squares, so that a few close relatives count for more than a slight likeness to everything.
    squares = cosines(np.concatenate([taste, typical]), products).astype(np.float64, copy=False) ** 2
    own, usual = squares[: len(taste)].sum(axis=0) / len(taste), squares[len(taste) :].sum(axis=0) / len(typical)
    return np.asarray(np.minimum((own + FAINT) / (usual + FAINT), MOST_SUITABLE))


def _variant(product: int, state: DatasetState, eligible: Mask) -> int | None:
    """The commonest of the product's eligible variants."""
    if state.products is None:
        return product if eligible[product] else None
    variants = state.variants_of(np.array([product]))
    variants = variants[eligible[variants]]
    return int(variants[state.products.rows[variants].argmax()]) if len(variants) else None
