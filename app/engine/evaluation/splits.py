"""Holding rows out, for validation and evaluation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.engine.arrays import Ints, Mask, row_ids
from app.engine.data.evidence import Evidence
from app.engine.data.interactions import Interactions
from app.engine.data.state import DatasetState
from app.values import UNDATED

# 4 stars of 5 and a purchase reach this strength; 3½ stars and a view do not.
WANTED_STRENGTH = 0.5


def is_dated(times: Ints) -> bool:
    return 2 * int(np.count_nonzero(times != UNDATED)) > len(times)


def latest_rows(rows: Interactions, share: float, users: Mask) -> Mask:
    """The latest share, and at least one, of each of these users' rows. Undated rows are in a random order."""
    user, lengths = row_ids(rows.indptr), np.diff(rows.indptr)
    counts = np.where(users & (lengths > 1), np.maximum(np.floor(lengths * share + 1e-9), 1), 0)
    held: Mask = rows.indptr[1:][user] - np.arange(len(rows)) <= counts[user]
    # The order of a file says nothing: it is often sorted by item. Undated rows come first in each history.
    undated = np.flatnonzero((rows.time == UNDATED) & users[user])
    held[undated] = held[undated[np.lexsort((np.random.default_rng(0).random(len(undated)), user[undated]))]]
    return held


def rows_after_cut(rows: Interactions, share: float) -> Mask:
    """About the latest share of the dated rows. Rows of one time fall on one side."""
    return np.asarray(rows.time > np.quantile(rows.time[rows.time != UNDATED], 1 - share, method="lower"))


@dataclass(frozen=True)
class Split:
    known: DatasetState
    held: Interactions

    @classmethod
    def of(cls, state: DatasetState, rows: Interactions, held: Mask) -> Self:
        return cls(DatasetState.of(state.catalog, state.user_index, state.policy, rows.where(~held)), rows.where(held))

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence.of(self.held, self.known.policy)

    @cached_property
    def wanted(self) -> Evidence:
        """The held-out items that a list should have had. Where nearly all evidence is weak, weak evidence counts."""
        strength = self.evidence.strength
        positive = strength[strength > 0]
        least = (
            min(WANTED_STRENGTH, float(np.quantile(positive, 0.9, method="lower")))
            if len(positive)
            else WANTED_STRENGTH
        )
        return self.evidence.where(strength >= least)

    def wanted_by(self, user: int, seen: Ints) -> Ints:
        return np.setdiff1d(self.wanted.of_users(user, user + 1).item, seen)
