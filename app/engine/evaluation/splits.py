"""Splits of a dataset's rows into training rows and held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, row_ids
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions, is_dated
from app.engine.data.state import DatasetState
from app.values import UNDATED

# 4 stars of 5 and a purchase reach this strength; 3½ stars and a view do not.
WANTED_STRENGTH = 0.5


def least_wanted(strengths: Floats) -> float:
    """The evidence from which an item counts as wanted. Where nearly all evidence is weak, weak evidence does."""
    positive = strengths[strengths > 0]
    return min(WANTED_STRENGTH, float(np.quantile(positive, 0.9, method="lower"))) if len(positive) else WANTED_STRENGTH


def latest_rows(rows: Interactions, share: float, users: Mask) -> Mask:
    """The latest share, and at least one, of each of these users' rows. Undated rows are in a random order."""
    user, lengths = row_ids(rows.indptr), np.diff(rows.indptr)
    counts = np.where(users & (lengths > 1), np.maximum(np.floor(lengths * share + 1e-9), 1), 0)
    held: Mask = rows.indptr[1:][user] - np.arange(len(rows)) <= counts[user]
    # The order of a file says nothing: it is often sorted by item. Undated rows come first in each history.
    undated = np.flatnonzero((rows.time == UNDATED) & users[user])
    held[undated] = held[undated[np.lexsort((np.random.default_rng(0).random(len(undated)), user[undated]))]]
    return held


def time_cut(times: Ints, share: float) -> int | None:
    """The time from which about this share of the dated rows lie, or None where no time divides them."""
    if not is_dated(times):
        return None
    later = times[times > np.quantile(times[times != UNDATED], 1 - share, method="lower")]
    return int(later.min()) if len(later) else None


def rows_after(rows: Interactions, cut: int) -> Mask:
    """The rows from the cut on. An order that spans the cut is held out whole, so no training row is later than it."""
    held: Mask = rows.time >= cut
    if len(ordered := np.flatnonzero(rows.order)):
        user = row_ids(rows.indptr)
        ordered = ordered[np.lexsort((rows.order[ordered], user[ordered]))]
        user, order = user[ordered], rows.order[ordered]
        number = np.cumsum(np.r_[False, (user[1:] != user[:-1]) | (order[1:] != order[:-1])])
        held[ordered] = np.bincount(number, held[ordered])[number] > 0
    return held


@dataclass(frozen=True)
class Split:
    """The dataset as it is with the training rows alone, and the held-out rows. Users keep their positions in both."""

    known: DatasetState
    held: Interactions

    @classmethod
    def of(cls, state: DatasetState, rows: Interactions, held: Mask) -> Self:
        known = DatasetState.of(state.catalog, state.user_index, state.policy, rows.where(~held))
        return cls(replace(known, products=state.products), rows.where(held))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.held, self.known.policy)

    @cached_property
    def wanted_strength(self) -> float:
        return least_wanted(self.evidence.strength)

    @cached_property
    def wanted(self) -> Evidence:
        """The held-out items that a list should have had."""
        return self.evidence.where(self.evidence.strength >= self.wanted_strength)

    def wanted_by(self, user: int, excluded: Ints) -> Ints:
        return np.setdiff1d(self.wanted.of_users(user, user + 1).item, excluded)
