"""Whether new rows have made a model clearly worse. Each user in the comparison has one item held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, pair_codes, row_ids
from app.engine.data.interactions import Interactions
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.evaluation.accuracy import estimate, ndcg
from app.engine.evaluation.splits import least_wanted
from app.engine.models.base import Model
from app.engine.pipeline import RankingOptions, recommend
from app.values import UNDATED, now

LIST_LENGTH = 10
# With fewer users than this, a t interval is not to be trusted.
MIN_USERS = 50
# A model is clearly worse if it keeps less than this share of the nDCG.
TOLERATED_SHARE = 0.9
# Of the two-sided interval, so a model that is at the limit is taken for worse once in 100 times.
ERROR_RATE = 0.02


def _pairs(rows: Interactions) -> Ints:
    """One number for each row's user and item."""
    return pair_codes(row_ids(rows.indptr), rows.item)


@dataclass(frozen=True)
class Questions:
    """For each of some users, the row of the latest item that they wanted. All rows of that item are held out."""

    rows: Interactions
    answers: Ints

    @classmethod
    def of(cls, rows: Interactions, state: DatasetState, most: int, besides: Interactions | None = None) -> Self:
        """An item that can no longer be listed is no answer, nor is one that the user has in `besides`."""
        random, user, policy = np.random.default_rng(0), row_ids(rows.indptr), state.policy
        strength = rows.strengths(policy)
        usable = (strength >= least_wanted(strength)) & (np.diff(rows.indptr)[user] > 1)
        usable &= state.available_products(now())[rows.item]
        if besides is not None:
            usable &= ~np.isin(_pairs(rows), _pairs(besides))
        wanted = np.flatnonzero(usable)
        # The order of a file says nothing, so among rows of one time the choice is random.
        wanted = wanted[np.lexsort((random.random(len(wanted)), rows.time[wanted], user[wanted]))]
        latest = wanted[np.diff(user[wanted], append=-1) != 0]
        return cls(rows, random.permutation(latest)[:most])

    def __len__(self) -> int:
        return len(self.answers)

    def held_out_of(self, rows: Interactions) -> Mask:
        return np.isin(_pairs(rows), _pairs(self.rows)[self.answers])

    def ndcg(self, model: Model, state: DatasetState) -> Floats:
        """For each user, of the list that they would have got from their history up to the answer."""
        values, users = [], self.rows.indptr.searchsorted(self.answers, "right") - 1
        for row, user in zip(self.answers.tolist(), users.tolist(), strict=True):
            item, time, history = self.rows.item.item(row), self.rows.time.item(row), self.rows.of_user(user)
            history = history.where((history.item != item) & (history.time <= time))
            moment = now() if time == UNDATED else time
            query = Query.of(history, state.policy, user, state.user_index.users[user].attributes, moment)
            ranked = recommend(model, query, state, RankingOptions(LIST_LENGTH, moment))
            listed = state.product_of(np.array([entry.item for entry in ranked], int))
            values.append(ndcg(listed == item, 1, LIST_LENGTH))
        return np.array(values)


def without_answers(rows: Interactions, groups: Sequence[Questions]) -> Interactions:
    return rows.where(~np.logical_or.reduce([questions.held_out_of(rows) for questions in groups]))


def is_clearly_worse(old: Floats, new: Floats) -> bool:
    """By a paired t test, from two models' nDCG for the same users."""
    return len(old) >= MIN_USERS and (estimate(new - TOLERATED_SHARE * old, ERROR_RATE)["high"] or 0) < 0


def is_better(old: Floats, new: Floats) -> bool:
    return len(old) > 1 and (estimate(new - old)["low"] or 0) > 0
