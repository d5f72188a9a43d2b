"""What is true of an item for everyone: how many have it, who they are, and how they liked it."""

from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, row_ids, totals
from app.engine.data.leaders import Leaders
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted
from app.engine.kernels.features import popularity_features
from app.engine.ranker.curves import Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData

# Each mean is taken with this many imagined ordinary users, so that an item with three rows stands out in nothing.
DAMPING = 5
# Below this many users, fewer can only count against an item.
FEW_USERS = 5


class Popularity(Signal):
    name = "popularity"
    features = [
        Feature.linear("users", -5, 5, 0.05),
        Feature.linear("few users", -1, 0, 0.3, rises=True),
        Feature.linear("approval", -0.5, 0.5),
        Feature.linear("heavy users", -1.5, 1.5),
        Feature.linear("late in histories", -3, 2),
        Feature.linear("repeat rate", -2, 2),
        Feature.linear("users against the history's", -4, 4),
    ]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        # Items × features, and a last row for any newer item.
        self._table = fitted.arrays["table"]

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        state, users = data.state, data.state.item_stats.user_counts
        if not users.any():
            return None
        approval, heaviness = np.zeros((2, len(users)))
        for evidence in state.evidence_parts():
            np.add.at(approval, evidence.item, evidence.strength.clip(-1, 1))
            np.add.at(heaviness, evidence.item, np.log(np.diff(evidence.indptr)[row_ids(evidence.indptr)]))

        def mean_by_item(sums: Floats) -> Floats:
            return np.asarray((sums - users * (sums.sum() / users.sum())) / (users + DAMPING))

        logs = np.log(users.clip(min=FEW_USERS))
        repeats = (state.item_stats.rows - users).clip(min=0)
        usual_rate = repeats.sum() / users.sum() + 1e-3
        columns = [
            logs - np.average(logs, weights=users),
            np.minimum(users / FEW_USERS, 1) - 1,
            mean_by_item(approval),
            mean_by_item(heaviness),
            _lateness(state) if data.is_dated else np.zeros(len(users)),
            np.log((repeats + 2) / (usual_rate * users + 2)) * (users >= FEW_USERS),
        ]
        of_newer = [columns[0].min(), -1, 0, 0, 0, 0]
        return Fitted(
            {
                "table": np.vstack([np.column_stack(columns), of_newer], dtype=np.float32),
                "users": users.astype(np.float32),
            }
        )

    def knows_any(self, items: Ints) -> bool:
        """Whether the model was trained on a row of any of these items."""
        last = len(self._table) - 1
        return any(self._table.item(min(item, last), 1) > -1 for item in items)

    def retrieve(self, history: History, k: int, eligible: Mask) -> Ints:
        users, leaders = self._most_had
        return leaders.take(users, 0, k // 20, eligible)

    @cached_property
    def _most_had(self) -> tuple[Floats, Leaders]:
        return (users := self.fitted.arrays["users"].astype(np.float64)), Leaders(users)

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        popularity_features(self._table, history.items, history.weights, candidates.items, values)


def _lateness(state: DatasetState) -> Floats:
    """How near the ends of histories an item tends to be, in standard deviations.

    Every row counts, and rows of one moment share a place, or else postage, which ends each invoice, would seem new.
    """
    sums, counts = np.zeros((2, len(state.catalog)))
    for rows in state.histories.parts():
        user = row_ids(rows.indptr)
        starts = np.flatnonzero((np.diff(user, prepend=-1) != 0) | (rows.time != np.roll(rows.time, 1)))
        sizes = np.diff(starts, append=len(user))
        later = np.repeat(rows.indptr[1:][user[starts]] - starts - (sizes + 1) / 2, sizes)
        sums += totals(rows.item, np.exp2(-later / 10), len(sums))
        counts += totals(rows.item, None, len(sums))
    lateness = (sums - counts * sums.sum() / counts.sum()) / (counts + DAMPING)
    return np.asarray(lateness / (lateness[counts > 0].std() or 1) * (state.item_stats.user_counts >= FEW_USERS))
