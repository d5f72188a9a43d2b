"""Whether and when this user has had a candidate before."""

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, pair_codes, row_ids, top, totals
from app.engine.fitting import Fitted
from app.engine.kernels.features import ALL, LAST_5, LAST_20, repeat_features
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData
from app.values import UNDATED

# With a smaller share of repeats among the rows, an item that the user has had is scored like any other.
LEAST_SHARE = 0.01
_COUNTS = (0, 0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 10, 50)


class Repeats(Signal):
    name = "repeats"
    features = [
        Feature.evidence("count", 0.3, (0, 1, 2, 3, 4, 6, 9, 14, 25, 60, 200)),
        Feature.evidence("share of visits", 1, (0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1)),
        *(
            Feature.evidence(name, 0.3, _COUNTS)
            for name in ("last visit", "last visits", "many visits", "lately", "this season")
        ),
        Feature.linear("time since", 0, 10),
        Feature.linear("due", -5, 5),
        Feature.linear("strength", 0, 2.5),
        Feature.free("visits since", (0, 1, 2, 3, 4, 6, 9, 14, 25, 50, 100)),
        Feature.linear("user's repeat rate", 0, 1, 0.5, rises=True),
        Feature.linear("had before", 0, 1),
    ]

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        """Each item's usual time between one user's repeats."""
        state, size = data.state, len(data.state.catalog)
        logs, counts, rows_in_all = np.zeros(size + 1), np.zeros(size + 1), 0
        for rows in state.histories.parts():
            rows = rows.where(rows.speak_for_items(state.policy))
            pair = pair_codes(row_ids(rows.indptr), rows.item)
            order = np.argsort(pair, kind="stable")
            again, times = np.flatnonzero(np.diff(pair[order]) == 0), state.item_stats.clock(rows.time[order])
            gaps = np.where(times[again] == UNDATED, data.half_life, times[again + 1] - times[again].astype(float))
            logs += totals(rows.item[order][again], np.log(gaps + 1e6), size + 1)
            counts += totals(rows.item[order][again], None, size + 1)
            rows_in_all += len(rows)
        if counts.sum() <= LEAST_SHARE * rows_in_all:
            return None
        intervals = np.exp((logs + 5 * logs.sum() / counts.sum()) / (counts + 5)).astype(np.float32)
        return Fitted({"intervals": intervals}, {"half_life": data.half_life})

    def retrieve_had(self, history: History, k: int, eligible: Mask) -> Ints:
        """The likeliest repeats, roughly: those that were had often or lately."""
        items, weights = history.items, history.weights.T
        if len(places := np.flatnonzero(eligible[items] & (weights[ALL] > 0))) <= k:
            return items[places]
        counts = np.bincount(history.query.events.item, minlength=items.item(items.argmax()) + 1)[items]
        return items[top(counts * (weights[ALL] + weights[LAST_20] / 4) + weights[LAST_5], places, k)]

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        if not np.count_nonzero(candidates.is_repeat):
            return
        events, query = history.query.events, history.query
        count = repeat_features(
            *(events.item, events.type, events.value, history.state.item_stats.clock(events.time), events.order),
            *(query.policy.weights, history.now, self.fitted.metadata["half_life"]),
            *(self.fitted.arrays["intervals"].take(candidates.items, mode="clip"), candidates.places, values[:-2]),
        )
        values[-2], values[-1] = (
            candidates.is_repeat * max(count - len(query.evidence), 0) / (count + 2),
            candidates.is_repeat,
        )

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        return np.asarray((items[:, None] == history.items) * terms.sum(axis=0)[:, None])
