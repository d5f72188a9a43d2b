"""The few figures about a dataset's evidence that decide which signals it gets, and how they read time."""

from typing import NamedTuple, Self

import numpy as np

from app.engine.data.interactions import is_dated
from app.engine.data.outliers import usual_times
from app.engine.data.state import DatasetState
from app.values import DAY, UNDATED


class Timing(NamedTuple):
    # What "lately" means here: a twentieth of the time that the rows span, or less where items come and go.
    half_life: float
    # The times by which a tenth of the evidence had come, and nearly all of it.
    early: float
    late: int

    @classmethod
    def of(cls, state: DatasetState) -> Self | None:
        """None unless most of the evidence has times, and those differ."""
        times = state.evidence.time
        if not is_dated(times) or not np.ptp(times[times != UNDATED]):
            return None
        span = float(np.ptp(state.item_stats.clock(np.quantile(times[usual_times(times)], [0.01, 0.99]))))
        half_life = float(np.clip(min(span / 20, state.policy.half_life), DAY / 24, 180 * DAY))
        dated = times[times != UNDATED]
        return cls(half_life, float(np.quantile(dated, 0.1)), int(np.quantile(dated, 0.999, method="higher")))


class Summary(NamedTuple):
    # How many entries the evidence has, and how many of them speak for their items.
    entries: int
    likes: int
    # Whether some items are liked clearly more than others.
    is_graded: bool
    # The median number of items in a history.
    typical_history: int
    timing: Timing | None

    @classmethod
    def of(cls, state: DatasetState) -> Self:
        timing, evidence = Timing.of(state), state.evidence
        likes, lengths = evidence.strength[evidence.strength > 0], np.diff(evidence.indptr)
        typical = int(np.median(lengths[lengths > 0])) if lengths.any() else 1
        return cls(len(evidence), len(likes), len(likes) > 0 and bool(np.ptp(likes) > 0.1), typical, timing)
