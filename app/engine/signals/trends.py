"""What is in demand now, and what has only just appeared. These follow every write."""

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.engine.data.catalog import WIDE_CATALOG
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted
from app.engine.kernels.features import age_features, trend_features
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData
from app.values import EARLIEST, LATEST


class Trends(Signal):
    """An item's decayed counts at three half-lives, each against the mean item's, and whether they are rising."""

    name = "trends"
    features = [
        *(Feature.linear(name, -2.4, 6, 0.04, rises=True) for name in ("short", "medium", "long")),
        *(Feature.linear(name, -3, 2, 0.1, rises=True) for name in ("short over long", "medium over long")),
    ]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.half_lives = [fitted.metadata["half_life"] * factor for factor in (0.2, 1, 5)]

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        items = int(np.count_nonzero(data.state.item_stats.user_counts))
        return Fitted({}, {"half_life": data.half_life, "items": items}) if data.is_dated else None

    def is_ready(self, state: DatasetState) -> bool:
        return all(map(state.has_trend, self.half_lives))

    def retrieve(self, history: History, k: int, eligible: Mask) -> Ints:
        # In a wide catalog, what the other signals miss is mostly among the few hundred hottest items.
        count = k * 4 // 5 if len(eligible) > WIDE_CATALOG else k // 10
        return np.concatenate([history.state.trend(each).take_hottest(count, eligible) for each in self.half_lives[:2]])

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        (short, medium, long), decays, totals = zip(
            *(history.state.trend(each).held for each in self.half_lives), strict=True
        )
        scales = [self.fitted.metadata["items"] / (total + 1) for total in totals]
        trend_features(short, medium, long, np.array([decays, scales]), candidates.items, values)


class Age(Signal):
    """How lately an item appeared: at its `available_from`, or else with its first row."""

    name = "age"
    features = [Feature.linear("youth", 0, 10), Feature.linear("newer than the model", 0, 1, rises=False)]

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        if not (timing := data.summary.timing):
            return None
        first = np.full(len(data.state.catalog) + 1, LATEST)
        for rows in data.state.histories.parts():
            np.minimum.at(first, rows.item, rows.time)
        # What was there when the rows began is of unknown age, and is taken for old.
        first[first <= timing.early] = EARLIEST
        return Fitted({"first": first}, {"half_life": data.half_life, "until": timing.late})

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        state, items, first = history.state, candidates.items, self.fitted.arrays["first"]
        appeared = first.take(items, mode="clip")
        if np.count_nonzero(is_unknown := appeared == LATEST):
            # An old item that never had a row is not new for that.
            has_come = (state.item_stats.rows[items] > 0) | (items >= len(first) - 1)
            appeared[is_unknown] = np.where(has_come[is_unknown], self.fitted.metadata["until"], EARLIEST)
        if state.catalog.scheduled:
            opens = state.catalog.opens[items]
            appeared = np.where((opens > EARLIEST) & (opens < LATEST), opens, appeared)
        age_features(
            state.item_stats.clock(appeared), is_unknown, history.now, self.fitted.metadata["half_life"], values
        )
