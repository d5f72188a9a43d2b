"""What a signal is, and what it is given when it is fitted and when it is asked."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, Sparse, offsets, ratio, with_values
from app.engine.cluster import elsewhere, joined_columns, stacked
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.data.subsets import LARGE_ROWS, SAMPLED_ROWS, sampled
from app.engine.fitting import FitContext, Fitted
from app.engine.kernels.features import LANES, weigh_history
from app.engine.kernels.retrieval import MARKS, find_places, place_candidates
from app.engine.ranker.curves import Feature
from app.engine.runtime.memory import give_back_free_memory
from app.engine.runtime.scratch import INTEGERS
from app.engine.signals.summary import Summary
from app.engine.solvers.item_weights import MOST_WEIGHTS, Cooccurrence, Sequences, column_totals
from app.values import DAY

T = TypeVar("T")
# Only this many of a history's latest items are read, so that one busy robot cannot slow everyone's lists.
LONGEST_HISTORY = 3000
# EASE covers so many of the commonest items. Where the others hold over 1% of the rows, the catalog is wide.
EASE_ITEMS, WIDE_BELOW = 5000, 0.99
# The neighbors that are kept for each item, and in a wide catalog, where they do the work of EASE.
NEIGHBORS, WIDE_NEIGHBORS = 80, 250


@dataclass
class TrainingData:
    """A dataset, and what several signals work out from it."""

    state: DatasetState
    # By name, the signals as they were fitted to fewer rows, for work that need not be repeated.
    earlier: Mapping[str, Fitted] = field(default_factory=dict)
    # By signal, what it has worked out that another needs too.
    memo: dict[str, Any] = field(default_factory=dict)
    context: FitContext = field(default_factory=FitContext)
    # Where `earlier` is the last model's: the share of the usual rounds that its factors are trained further for.
    refresh: float | None = None

    @cached_property
    def sample(self) -> DatasetState:
        """For statistics, factors and EASE. Only in a very large dataset is it less than the state."""
        return sampled(self.state, SAMPLED_ROWS)

    def from_sample(self, work: Callable[[DatasetState], T]) -> T:
        """For work that holds the whole sample in memory, which a cluster's driver leaves to an executor."""
        return elsewhere(partial(work, self.sample))

    def sampled_likes(self) -> Sparse:
        """`liked`, of `sample`."""
        return (self if self.sample is self.state else TrainingData(self.sample)).liked

    @cached_property
    def is_large(self) -> bool:
        return bool(self.state.item_stats.rows.sum() > LARGE_ROWS)

    @property
    def budget(self) -> int | None:
        """The most weights in one items × items matrix."""
        return MOST_WEIGHTS if self.is_large else None

    @cached_property
    def liked(self) -> Sparse:
        """Users × items: between ½, for an item that was barely liked, and 1."""
        matrices = (
            evidence.where(evidence.strength > 0).matrix("evidence", len(self.state.catalog))
            for evidence in self.state.evidence_parts()
        )
        liked = stacked((with_values(part, part.data.astype(np.float32)) for part in matrices), len(self.state.catalog))
        liked.data /= liked.data.max(initial=0).clip(1e-9, 1)
        liked.data.clip(max=1, out=liked.data)
        liked.data += 1
        liked.data /= 2
        return liked

    @cached_property
    def sequences(self) -> Sequences:
        parts = ((np.diff(evidence.indptr), evidence.item) for evidence in self.state.evidence_parts())
        lengths, items = joined_columns(parts)
        return Sequences(offsets(lengths), items, len(self.state.catalog))

    @cached_property
    def cooccurrence(self) -> Cooccurrence:
        k = WIDE_NEIGHBORS if self.ease_coverage < WIDE_BELOW else NEIGHBORS
        return Cooccurrence(self.liked, k, budget=self.budget)

    def release(self, *names: str) -> None:
        """Frees these cached properties, and in a large dataset all else that the last stage has left."""
        for name in names:
            vars(self).pop(name, None)
        if self.is_large:
            gc.collect()
            give_back_free_memory()

    @cached_property
    def ease_coverage(self) -> float:
        """The share of the liked rows that are of the `EASE_ITEMS` commonest items, or 0 if there are none."""
        counts = np.sort(column_totals(self.liked, 0))
        return float(ratio(counts[-EASE_ITEMS:].sum(), counts.sum(), 0))

    @cached_property
    def summary(self) -> Summary:
        return self.from_sample(Summary.of)

    @property
    def is_dated(self) -> bool:
        return self.summary.timing is not None

    @property
    def half_life(self) -> float:
        return self.summary.timing.half_life if self.summary.timing else 30.0 * DAY


class History:
    """One query as the signals read it."""

    def __init__(self, query: Query, state: DatasetState, half_life: float) -> None:
        self.query, self.state, self.evidence = query, state, query.evidence
        if len(self.evidence) > LONGEST_HISTORY:
            self.evidence = self.evidence.where(np.arange(len(self.evidence), 0, -1) <= LONGEST_HISTORY)
        self.items, clock = self.evidence.item, state.item_stats.clock
        # By the dataset's own clock.
        self.now = int(clock(query.time))
        table, strength = (
            np.zeros((len(self.items) + 1, LANES), np.float32),
            np.ascontiguousarray(self.evidence.strength),
        )
        times, users = clock(self.evidence.time), state.item_stats.user_counts
        weigh_history(self.items, strength, times, users, query.cart_size, 1.5 * half_life, table)
        # The items × `LANES`, of which the first are the `WEIGHTINGS`.
        self.weights = table[:-1]
        # By signal, whatever it has worked out for this query.
        self.memo: dict[str, Any] = {}


class CandidateSet:
    def __init__(self, items: Ints, history: History) -> None:
        self.items, self._size = items.astype(np.int32, copy=False), len(history.state.catalog)
        is_repeat = np.zeros(len(items) + 1, np.float32)
        is_repeat[self.places_of(history.items)] = 1
        # For each candidate, 1 if it is in the history.
        self.is_repeat = is_repeat[1:]

    def __enter__(self) -> None:
        """Signals fill in features within a `with` block, where `places` and `scratch` hold."""
        # For each item of the catalog, one more than its place here, or 0.
        self.places, marks = INTEGERS.take(self._size), np.zeros(MARKS, bool)
        place_candidates(self.items, self.places, marks)
        # For `sum_over_history`.
        self.scratch = (marks, np.empty(512, np.int32), np.zeros((len(self.items) + 1, LANES), np.float32))

    def __exit__(self, *error: object) -> None:
        self.places.put(self.items, 0)
        INTEGERS.give_back(self.places)
        del self.places, self.scratch

    def places_of(self, items: Ints) -> Ints:
        """For each of these items, one more than its place among the candidates, or 0."""
        places, found = INTEGERS.take(self._size), np.empty(len(items), np.int32)
        find_places(self.items, items.astype(np.int32, copy=False), places, found)
        INTEGERS.give_back(places)
        return found


class Votes(NamedTuple):
    """A rough score for some items, from the sparse signals alone. An item may be named again with a score of 0."""

    items: Ints
    scores: Floats


class Signal(ABC):
    name: ClassVar[str]
    # What it gives the ranker, in the order of the rows that it fills.
    features: Sequence[Feature]

    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted

    @classmethod
    @abstractmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        """None if the data does not allow this signal, or has no need of it."""

    @abstractmethod
    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        """Writes its features × the candidates into a table of zeros."""

    def retrieve(self, history: History, k: int, eligible: Mask) -> Ints:
        """Eligible candidates of its own, for a list that is chosen from about k in all. It makes them ineligible."""
        return NO_INDICES

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats | None:
        """Shares its terms for these items out over the history, as items × history. None if they are not personal."""
        return None


def shares(values: Floats, terms: Floats) -> Floats:
    """What each part of a feature's sum is multiplied by to give its part of the term."""
    return ratio(terms, values, 0)
