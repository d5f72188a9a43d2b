"""All signals together: they retrieve a query's candidates and give their features, in training as in serving."""

from collections.abc import Collection
from typing import TypeVar

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, offsets
from app.engine.cluster import side_by_side
from app.engine.data.leaders import taken
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted
from app.engine.kernels.retrieval import gather_votes, take_listed
from app.engine.reasons import Explanation, Terms, single
from app.engine.runtime.scratch import FLOATS
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, Votes
from app.engine.signals.collaborative import Cosine, Ease, NeighborRegression, Orders
from app.engine.signals.content import ContentMatch, ContentNeighbors
from app.engine.signals.factors import ExpectedRating, ImplicitFactors
from app.engine.signals.item_to_item import VOTING_WEIGHTS, ItemToItem
from app.engine.signals.next_item import NextItemSignal
from app.engine.signals.popularity import Popularity
from app.engine.signals.repeats import Repeats
from app.engine.signals.spectral import Spectral
from app.engine.signals.transitions import Adjacent, Follows, Precedes
from app.engine.signals.trends import Age, Trends

S = TypeVar("S", bound=Signal)
SIGNALS: list[type[Signal]] = [
    *(Ease, NeighborRegression, Cosine, Orders, Follows, Precedes, Adjacent),
    *(NextItemSignal, ImplicitFactors, Spectral, ExpectedRating),
    *(ContentMatch, ContentNeighbors, Repeats, Trends, Age, Popularity),
]
# About how many candidates are ranked for a list of ordinary length.
CANDIDATES = 200
# A filter that passes under one item in so many leaves the retrievers little to go on, so all its items are ranked.
RANKED_WHOLE = 800


def fit_signals(data: TrainingData) -> Fitted:
    def fit(signals: Collection[type[Signal]]) -> dict[str, Fitted | None]:
        return {signal.name: signal.fit(data) for signal in signals}

    data.release()
    others = [signal for signal in SIGNALS if signal is not NextItemSignal]
    # These keep every thread busy by themselves, and in a large dataset each group needs much memory.
    counted: dict[str, list[type[Signal]]] = {
        "liked": [Ease, NeighborRegression, Cosine, Orders, Spectral],
        "sequences": [Follows, Precedes, Adjacent],
    }
    if data.is_large:
        others = [signal for signal in others if not any(signal in group for group in counted.values())]
    # The embeddings take long and use one thread, so the other signals are fitted beside them.
    if data.is_dated and data.summary.likes:
        first, second = side_by_side(lambda: fit([NextItemSignal]), lambda: fit(others))
    else:
        first, second = {}, fit(others)
    for needed, group in counted.items() if data.is_large else ():
        for signal in group:
            data.release()
            second |= fit([signal])
        data.release(needed, "cooccurrence")
    fitted = Fitted(metadata={"half_life": data.half_life})
    for name, part in (first | second).items():
        fitted = fitted.including(name, part) if part else fitted
    return fitted


class SignalBank:
    def __init__(self, fitted: Fitted) -> None:
        self.fitted = fitted
        self.signals = [signal(fitted.part(signal.name)) for signal in SIGNALS if signal.name in fitted.metadata]
        self.features = [feature for signal in self.signals for feature in signal.features]
        self.names = [f"{signal.name}: {feature.name}" for signal in self.signals for feature in signal.features]
        starts = offsets([len(signal.features) for signal in self.signals]).tolist()
        self._rows = [(signal, slice(*starts[k : k + 2])) for k, signal in enumerate(self.signals)]
        self._voters = [signal for signal in self.signals if isinstance(signal, ItemToItem) and signal.votes]
        self._retrievers = [signal for signal in self.signals if type(signal).retrieve is not Signal.retrieve]
        self.repeats = self.find(Repeats)
        self._items = max((each.matrix.size for each in self.signals if isinstance(each, ItemToItem)), default=0)

    def find(self, kind: type[S]) -> S | None:
        return next((signal for signal in self.signals if isinstance(signal, kind)), None)

    def history(self, query: Query, state: DatasetState) -> History:
        """The kernels check no bounds, so this refuses what would take them outside their arrays."""
        if not len(query.evidence) or len(state.catalog) < self._items:
            raise ValueError("The signals need a history, and a catalog with every item that they were fitted to.")
        return History(query, state, self.fitted.metadata["half_life"])

    def votes(self, history: History) -> Votes:
        if "votes" not in history.memo:
            votes, count = FLOATS.take(len(history.state.catalog)), 0
            voted = np.empty(len(self._voters) * len(history.items) * VOTING_WEIGHTS + 1, np.int32)
            for signal in self._voters:
                count = signal.vote(history, count, votes, voted)
            history.memo["votes"] = Votes(voted[:count], np.empty(count, np.float32))
            gather_votes(voted[:count], votes, history.memo["votes"].scores)
            FLOATS.give_back(votes)
        found: Votes = history.memo["votes"]
        return found

    def retrieve(self, history: History, k: int, eligible: Mask) -> CandidateSet:
        """About k candidates, or every eligible item if there are hardly more. `eligible` is as before on return."""
        few = max(2 * k, len(eligible) // RANKED_WHOLE)
        # The start of a wide catalog mostly shows that there are more.
        if np.count_nonzero(eligible[: 8 * few]) <= few and np.count_nonzero(eligible) <= few:
            return CandidateSet(np.flatnonzero(eligible), history)
        parts, had = [], NO_INDICES
        if self.repeats and len(had := history.items[eligible.take(history.items)]):
            parts.append(self.repeats.retrieve_had(history, k // 2, eligible))
            eligible.put(had, False)
        share = 0.8 if len(self._retrievers) == 1 else 0.6
        parts.append(taken(take_listed, int(k * share), eligible, *self.votes(history), 1e-9))
        parts += [signal.retrieve(history, k, eligible) for signal in self._retrievers]
        candidates = CandidateSet(np.concatenate(parts), history)
        eligible.put(had, True)
        eligible.put(candidates.items, True)
        return candidates

    def values(self, history: History, candidates: CandidateSet) -> Floats:
        """Features × candidates."""
        values = np.zeros((len(self.features), len(candidates.items)), np.float32)
        with candidates:
            for signal, rows in self._rows:
                signal.fill(history, candidates, values[rows])
        return values

    def explain(self, history: History, items: Ints, values: Floats, terms: Floats, added: Floats) -> list[Explanation]:
        """The ranker's terms for these items, by the history's items where they are personal.

        The others are counted as popularity, and so is what has been `added` to each item's score.
        """
        personal, impersonal = np.zeros((len(items), len(history.items))), np.array([added, 0 * added], float)
        for signal, rows in self._rows:
            if (amounts := signal.by_history(history, items, values[rows], terms[rows])) is None:
                impersonal[int(isinstance(signal, ExpectedRating))] += terms[rows].sum(axis=0)
            else:
                personal += amounts
        return [
            [
                Terms("item", history.items, row),
                single("popularity", standing),
                single("baseline", rating, "expected rating"),
            ]
            for row, (standing, rating) in zip(personal, impersonal.T, strict=True)
        ]
