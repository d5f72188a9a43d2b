"""A dataset with only some of its rows, which bounds what training costs. Users and items keep their positions."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.engine.arrays import NO_INDICES, Ints, Mask, kept_offsets, offsets, top
from app.engine.cluster import zeros
from app.engine.data.interactions import COLUMNS, Interactions
from app.engine.data.state import DatasetState
from app.values import DAY, LATEST, UNDATED, now

# A dataset with more rows than this is large: some of its training is approximate.
LARGE_ROWS = 3_000_000
# What does not need every row reads about this many.
SAMPLED_ROWS = 20_000_000
# However small the catalog on offer, so many of the items that are gone stay in training.
FEWEST_KEPT_ITEMS = 2000
# Nothing is retired unless that saves this share of the rows, since it takes a copy of the others.
LEAST_RETIRED_SHARE = 0.2


def _keeping(state: DatasetState, chosen: Callable[[Interactions, int], Mask]) -> DatasetState:
    """`chosen` picks from the rows of a run of users, given the position of the first."""
    masks, lengths, first = [], [], 0
    for part in state.histories.parts():
        masks.append(np.packbits(mask := chosen(part, first)))
        lengths.append(np.diff(kept_offsets(part.indptr, mask)))
        first += part.users
    indptr, start = offsets(np.concatenate(lengths)), 0
    # Filled in place, as joining the parts would hold every row twice.
    columns = {name: zeros(indptr[-1], dtype) for name, dtype in COLUMNS.items()}
    for part, bits in zip(state.histories.parts(), masks, strict=True):
        stop = start + len(places := np.flatnonzero(np.unpackbits(bits)))
        for name, values in part.columns(places).items():
            columns[name][start:stop] = values
        start = stop
    kept = DatasetState.of(state.catalog, state.user_index, state.policy, Interactions(indptr, **columns))
    item_stats = replace(kept.item_stats, clock=state.item_stats.clock)
    return replace(kept, item_stats=item_stats, arrivals=state.arrivals, products=state.products)


def sampled(state: DatasetState, most_rows: int | None) -> DatasetState:
    """The state itself if it has no more rows than this. Otherwise the whole histories of users chosen at random.

    As the dataset grows, the sample keeps to the same users as far as it can.
    """
    if most_rows is None or state.item_stats.rows.sum() <= most_rows:
        return state
    lengths = np.concatenate([np.diff(part.indptr) for part in state.histories.parts()])
    order = np.argsort(np.random.default_rng(0).random(len(lengths)))
    # Or one robot could take the place of everyone else.
    order = order[(lengths[order] > 0) & (lengths[order] <= max(most_rows // 2, lengths[lengths > 0].min()))]
    is_chosen = np.zeros(len(lengths), bool)
    is_chosen[order[: max(np.cumsum(lengths[order]).searchsorted(most_rows, "right"), 1)]] = True
    return _keeping(state, lambda rows, first: np.repeat(is_chosen[first:][: rows.users], np.diff(rows.indptr)))


def _gone(state: DatasetState, moment: int) -> Mask:
    """The items that have expired or were withdrawn or deleted. A product is gone once all its variants are."""
    catalog, lifetime = state.catalog, state.policy.lifetime
    is_concealed = catalog.revealed == LATEST
    gone = (catalog.closes <= moment) | (~catalog.listable & ~is_concealed)
    if catalog.deleted:
        gone[[item.position for item in catalog.items.take(np.flatnonzero(is_concealed).tolist()) if item.deleted]] = 1
    if lifetime is not None:
        gone |= catalog.published <= moment - lifetime
    return ~state.products.with_any(~gone) if state.products else gone


def retired_items(state: DatasetState) -> Ints:
    """The items that are gone, and that nobody has touched for a half-life.

    The most lately touched are spared, as many as there are other items with rows. So an article that has just expired
    still speaks for its readers, and a shop keeps the products that sold out.
    """
    rows, days = state.item_stats.rows, state.item_stats.clock.days
    # An old export is taken as it was on its last day.
    gone = _gone(state, min(now(), (int(days[-1]) + 1) * DAY) if len(days) else now())
    candidates, spared = np.flatnonzero(gone & (rows > 0)), max(int(np.count_nonzero(rows[~gone])), FEWEST_KEPT_ITEMS)
    if len(candidates) <= spared:
        return NO_INDICES
    last, present = np.full(len(rows), UNDATED), now()
    for part in state.histories.parts():
        np.maximum.at(last, part.item, np.minimum(part.time, present))
    # In floating point, since the half-life may be infinite.
    times = last.astype(np.float64)
    is_retired = gone & (times < times.max() - state.policy.half_life)
    is_retired[top(times, candidates, spared)] = False
    return np.flatnonzero(is_retired) if rows[is_retired].sum() >= LEAST_RETIRED_SHARE * rows.sum() else NO_INDICES


def without_items(state: DatasetState, items: Ints) -> DatasetState:
    """Without the rows of these items. The catalog still has them."""
    stays = np.ones(len(state.catalog), bool)
    stays[items] = False
    return _keeping(state, lambda rows, _: stays[rows.item]) if len(items) else state
