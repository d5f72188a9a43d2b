"""What exploration has learned so far, and the pool of items that are still worth a place."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, padded, top, totals
from app.engine.data.catalog import WIDE_CATALOG
from app.engine.data.item_stats import TrendKey
from app.engine.data.state import DatasetState
from app.engine.kernels.rerank import gamma_quantile
from app.engine.runtime.cache import DERIVED
from app.values import DAY, UNDATED

# The response rate per place that is assumed while it is unknown, and the least that is believed.
ASSUMED_RATE, LEAST_RATE = 0.02, 0.001
# An explored item must promise this share of the base rate. The item that it displaces is the list's weakest.
BAR = 0.6
# An item that misses the bar even this many standard deviations up is never shown.
HOPE = 2.0
# The long tail's own record counts as much as the base rate once it should have had this many responses.
TAIL_PRIOR = 100
# An item is new for this long, or until it has this many responses.
NEW_FOR, PROVEN_RESPONSES = 30 * DAY, 10
# Models are taken to know an item that has this many users, and has had rows for this long.
LEARNED_USERS, LEARNED_AFTER = 50, 7 * DAY
# The long tail is the items with no more users than the median item, or than this.
FEW_USERS = 4
# An item has stopped selling after this long with nothing in its favour, by the dataset's own clock. A trend with a
# half-life that is short beside this tells the age of each item's latest rows.
STOPPED_AFTER, STOPPED_HALF_LIFE = 150 * DAY, 4 * DAY
# How many of the newest items every list considers, and how many items stand for everyone's taste.
NEWEST_ITEMS, TYPICAL_ITEMS = 8, 32
# A pool is made again after this many microseconds, even if the trials and the catalog are the same.
POOL_LIFETIME = 10_000_000


@dataclass(frozen=True, eq=False)
class Trials:
    """The arrays are by item position, and may stop short of the newest items."""

    # How many places exploration has given each item, and how many of them were credited with a click or a purchase.
    places: Floats
    responses: Floats
    # The response rate per place of ordinary results, or None while it is unknown.
    base_rate: float | None
    # The most responses that ordinary results were ever thought to have had in each item's places. It never falls, so
    # an item that has been dropped does not come back when the base rate dips.
    most_expected: Floats = field(default_factory=lambda: np.zeros(0))

    def expected(self, size: int) -> Floats:
        """For each of `size` items, the responses that ordinary results would have had in its places."""
        rate = ASSUMED_RATE if self.base_rate is None else max(self.base_rate, LEAST_RATE)
        return np.asarray(np.maximum(padded(self.places, size) * rate, padded(self.most_expected, size)))

    def followed_by(self, places: Floats, responses: Floats, base_rate: float | None) -> "Trials":
        """The trials with later figures. What rested on the assumed rate is not kept."""
        is_known = self.base_rate is not None
        return Trials(places, responses, base_rate, self.expected(len(self.places)) if is_known else self.most_expected)


NO_TRIALS = Trials(np.zeros(0), np.zeros(0), None)


class Ring(NamedTuple):
    """Products in the order of their keys, which are spread from 0 to 1. A list samples a run of them."""

    products: Ints
    keys: Floats


class Pool(NamedTuple):
    # The very newest products, the other new ones, the recent and the older ones that have earned their places so far,
    # and the long tail.
    rings: tuple[Ring, ...]
    # By product, the gamma posterior of its response rate, as a multiple of the base rate.
    shapes: Floats
    scales: Floats
    # By product, what a draw must be over.
    bars: Floats
    # A sample of products, each as likely as it has users.
    typical: Ints

    @classmethod
    def of(cls, state: DatasetState, trials: Trials, now: int) -> Self:
        """It reads every item, so it is kept for the lists that follow."""
        if len(state.catalog) > WIDE_CATALOG:
            return state.lately("exploration pool", lambda: cls._made(state, trials, now))
        version = (trials, now // POOL_LIFETIME, state.products and state.products.attribute)
        kept: tuple[object, Self] | None = DERIVED.peek(state.catalog, "exploration pool")
        if kept is None or kept[0] != version:
            kept = version, cls._made(state, trials, now)
            DERIVED.put(state.catalog, "exploration pool", kept, 56 * len(state.catalog))
        return kept[1]

    @classmethod
    def _made(cls, state: DatasetState, trials: Trials, now: int) -> Self:
        catalog, size = state.catalog, len(state.catalog)
        users, first_rows = state.item_stats.user_counts, state.item_stats.first_times
        leads, available = state.product_of(np.arange(size)), state.available_products(now)
        expected, responses = (
            totals(leads, each, size) for each in (trials.expected(size), padded(trials.responses, size))
        )

        came_later = (catalog.arrivals > 0) | (catalog.published > np.median(catalog.published))
        is_recent = came_later & (np.minimum(catalog.published, first_rows) > now - NEW_FOR)
        # An item that was mostly returned, disliked or written off is not waiting to be discovered.
        is_unwanted = np.round(state.item_stats.dated + state.item_stats.undated, 6) < 0
        has_few_users = users <= max(float(np.median(users[available])), FEW_USERS)
        is_tail = ~is_recent & ~is_unwanted & ~_has_stopped(state) & has_few_users
        # Before its trials, an item is expected to do as well as ordinary results, or as the long tail has done.
        tail_mean = min((responses[is_tail].sum() + TAIL_PRIOR) / (expected[is_tail].sum() + TAIL_PRIOR), 1)
        shapes, scales = 1 + responses, 1 / (expected + np.where(is_recent, 1, 1 / tail_mean))

        is_hopeful = available & (gamma_quantile(shapes, HOPE) * scales > BAR)
        is_learned = (users >= LEARNED_USERS) & (first_rows < now - LEARNED_AFTER)
        is_new = is_hopeful & is_recent & (responses < PROVEN_RESPONSES) & (users < LEARNED_USERS)
        is_earning = is_hopeful & ~is_new & ~is_learned & (responses > 0) & (shapes * scales > BAR)
        is_newest = np.zeros(size, bool)
        is_newest[top(catalog.published, np.flatnonzero(is_new)[::-1], NEWEST_ITEMS)] = True  # type: ignore[arg-type]
        is_rest = is_hopeful & ~is_new & ~is_earning & (is_tail | is_recent & ~is_learned & (responses > 0))

        reach = np.cumsum(np.where(available, users + 1e-3, 0))
        typical = reach.searchsorted((np.arange(TYPICAL_ITEMS) + 0.5) / TYPICAL_ITEMS * reach[-1])
        # At least half of a new item's draws pass. Otherwise a failing one would be shown ever more rarely, and would
        # take thousands of lists to get the places that end its trial.
        bars = np.where(is_new, np.minimum(gamma_quantile(shapes, 0) * scales, BAR), BAR)
        members = (is_newest, is_new & ~is_newest, is_earning & is_recent, is_earning & ~is_recent, is_rest)
        return cls(tuple(map(_ring, members)), shapes, scales, bars, typical)


def pool_trend_keys(state: DatasetState) -> list[TrendKey]:
    """The trends that `Pool.of` may read."""
    days = state.item_stats.clock.days
    return [(STOPPED_HALF_LIFE, True)] if len(days) and (days[-1] - days[0]) * DAY > STOPPED_AFTER else []


def _has_stopped(state: DatasetState) -> Mask:
    """Flags the items that used to sell and have long stopped. Most of them are discontinued."""
    stats = state.item_stats
    if not pool_trend_keys(state):
        return np.zeros(len(stats.rows), bool)
    is_old = stats.clock(stats.first_times) < stats.clock(stats.clock.days[-1] * DAY) - STOPPED_AFTER
    used_to_sell = is_old & (stats.first_times != UNDATED) & (stats.user_counts > 0)
    # Rows give an item a title at most. Other attributes come from a catalog, which says what is still on offer, and
    # there an item that only a few ever found deserves its chance.
    if state.catalog.types.keys() - {"title"}:
        used_to_sell &= stats.user_counts > FEW_USERS
    if not used_to_sell.any():
        return np.asarray(used_to_sell)
    lately = state.trend(STOPPED_HALF_LIFE).sums(len(stats.rows))
    return np.asarray(used_to_sell & (lately < 2.0 ** (-STOPPED_AFTER / STOPPED_HALF_LIFE)))


def _ring(members: Mask) -> Ring:
    products, keys = _whole_ring(len(members))
    places = np.flatnonzero(members[products])
    return Ring(products[places], keys[places])


@lru_cache(maxsize=8)
def _whole_ring(size: int) -> Ring:
    """An item's key depends on its position alone, so a sample changes little when others join or leave a ring."""
    keys = np.arange(size) * (np.sqrt(5) - 1) / 2 % 1
    order = np.argsort(keys)
    return Ring(order, keys[order])
