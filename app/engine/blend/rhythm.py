"""Buy it again: holds back what is not due yet, as far as this customer and this item keep to a rhythm.

The gaps between one user's purchases of an item are taken to follow a Weibull law. Its hazard grows as a power of the
time since the last one, and that power is high where the gaps are alike. Where they are not, as with a wholesaler who
restocks at random, hardly anything is held back, and the likeliest item comes first.
"""

from typing import NamedTuple

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, looked_up, pair_codes, places_in, row_ids, totals
from app.engine.data.interactions import Interactions
from app.engine.data.policy import Policy
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted
from app.engine.reasons import Explanation, single
from app.engine.scoring import Candidates, Scorer
from app.values import DAY, UNDATED

# Purchases that are closer than this are one visit.
SAME_VISIT = DAY / 4
# Before any gap is known: the usual one, and the variance of the logarithms of gaps.
FIRST_GAP, FIRST_VARIANCE = 30 * DAY, 0.1
# What is known of the item counts as this many of the user's own gaps: for their length, and for their variance.
ITEM_WORTH, VARIANCE_WORTH = 0.3, 1.5
# A Weibull law of shape k gives logarithms whose standard deviation is this over k.
WEIBULL_SPREAD = 1.28
# The shape that gaps seem to have by chance, since long ones are cut off, and the least and most power that is applied.
CHANCE_SHAPE, LEAST_POWER, MOST_POWER = 1.6, 0.1, 6
# An item is due from this share of its gap on, and the habit has lapsed from this multiple on.
DUE_FROM, LAPSED_FROM = 0.9, 3


class Gaps(NamedTuple):
    """The logarithm of each time between two visits at which one user took one item, and that item."""

    items: Ints
    logs: Floats

    @classmethod
    def of(cls, rows: Interactions, policy: Policy) -> "Gaps":
        rows = rows.where(rows.are_taken(policy) & (rows.time != UNDATED))
        pair = pair_codes(row_ids(rows.indptr), rows.item)
        order = np.argsort(pair, kind="stable")
        gaps = np.diff(rows.time[order])
        again = np.flatnonzero((np.diff(pair[order]) == 0) & (gaps > SAME_VISIT))
        return cls(rows.item[order[again]], np.log(gaps[again]))

    def moments(self, size: int) -> Floats:
        """Three rows: each item's number of gaps, the sum of their logarithms, and the sum of the squares."""
        return np.array([totals(self.items, self.logs**power, size) for power in range(3)])


def _squares_about_mean(moments: Floats) -> Floats:
    return np.asarray((moments[2] - moments[1] ** 2 / moments[0].clip(min=1)).clip(min=0))


def fit_rhythms(state: DatasetState) -> Fitted:
    """The mean and the variance of each item's log gaps. The last entry is for an item that nobody has repeated."""
    size = len(state.catalog) + 1
    moments = np.zeros((3, size))
    for rows in state.histories.parts():
        moments += Gaps.of(rows, state.policy).moments(size)
    counts, squares, freedom = moments[0], _squares_about_mean(moments), (moments[0] - 1).clip(min=0)
    usual = (moments[1].sum() + np.log(FIRST_GAP)) / (counts.sum() + 1)
    pooled = (squares.sum() + FIRST_VARIANCE) / (freedom.sum() + 1)
    means = (moments[1] + ITEM_WORTH * usual) / (counts + ITEM_WORTH)
    variances = (squares + 2 * VARIANCE_WORTH * pooled) / (freedom + 2 * VARIANCE_WORTH)
    return Fitted({"means": means.astype(np.float32), "variances": variances.astype(np.float32)})


class DueScorer(Scorer):
    """Lists only what the user has had: by another scorer's odds, less an amount for what is early or has lapsed."""

    is_exhaustive = True

    def __init__(self, likely: Scorer, rhythms: Fitted, query: Query, state: DatasetState) -> None:
        self._likely, self._items = likely, query.had
        rows = query.events.where(query.events.are_taken(query.policy) & np.isin(query.events.item, self._items))
        gaps, last = Gaps.of(rows, query.policy), np.full(len(self._items), UNDATED)
        np.maximum.at(last, self._items.searchsorted(rows.item), rows.time)
        moments = gaps._replace(items=self._items.searchsorted(gaps.items)).moments(len(self._items))
        means, variances = (rhythms.arrays[name].take(self._items, mode="clip") for name in ("means", "variances"))
        gap = np.exp((moments[1] + ITEM_WORTH * means) / (moments[0] + ITEM_WORTH))
        variance = (_squares_about_mean(moments) + VARIANCE_WORTH * variances) / (
            (moments[0] - 1).clip(min=0) + VARIANCE_WORTH
        )
        power = (WEIBULL_SPREAD / np.sqrt(variance) - CHANCE_SHAPE).clip(LEAST_POWER, MOST_POWER) * (last != UNDATED)
        early = np.log(((query.time - last.astype(float)) / gap / DUE_FROM).clip(0.02, 1))
        # By the dataset's own clock, or every habit in an old export would have lapsed.
        clock = state.item_stats.clock
        lapsed = np.log(((clock(query.time) - clock(last).astype(float)) / gap / LAPSED_FROM).clip(1, 50))
        self._held_back = power * (early - lapsed / 2)

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        items = self._items[eligible[self._items]]
        scores = self.score(items) if len(items) else np.zeros(0)
        best = np.argsort(-scores, kind="stable")[:k]
        return Candidates(items[best], scores[best])

    def _timing(self, items: Ints) -> Floats:
        return looked_up(self._held_back, places_in(self._items, items), 0)

    def score(self, items: Ints) -> Floats:
        return self._likely.score(items) + self._timing(items)

    def explain(self, items: Ints) -> list[Explanation]:
        pairs = zip(self._likely.explain(items), self._timing(items).tolist(), strict=True)
        return [[*own, single("baseline", amount, "not due")] for own, amount in pairs]
