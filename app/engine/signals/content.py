"""What items are described as. It is the one signal that knows items which are newer than the model."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, Sparse, top, unpacked
from app.engine.cluster import elsewhere
from app.engine.data.interactions import Histories, Interactions
from app.engine.data.leaders import taken
from app.engine.fitting import CannotTrain, FitContext, Fitted
from app.engine.kernels.features import ALL, LAST_5, dot_sparse_rows, sum_sparse_rows
from app.engine.kernels.retrieval import take_listed
from app.engine.models.content import Content
from app.engine.models.profiles import ContentParams
from app.engine.ranker.curves import LENGTHS, Feature
from app.engine.signals.base import CandidateSet, History, Signal, TrainingData, shares
from app.engine.signals.item_to_item import ItemToItem
from app.engine.solvers.item_weights import content_weights

# In a larger catalog, only the items with the most users have their closest items worked out ahead.
COMPARED_ITEMS = 30_000
# The latest of the items that the model does not know, which each list searches for matches.
SEARCHED_NEW_ITEMS = 3000
SEARCH_ALL_ABOVE = 0.2
_MATCH_KNOTS = (-1, 0, 0.05, 0.1, 0.2, 0.3, 0.4, 0.55, 0.7, 0.85, 1)
# A history of a few items is mostly a guest's, who expects what is plainly like them.
LEAST = (1, 0.5, 0, 0, 0)
# The weighting of the history behind each feature.
_WEIGHTED = np.array([ALL, LAST_5, ALL])


class _Profiles(NamedTuple):
    """What one history is matched by. Apart from `vectors`, each has an entry for each of the signal's features."""

    vectors: Sparse
    # The weights of the history's items, the weighted sum of their vectors, and what that is divided by.
    weights: Floats
    sums: Floats
    lengths: Floats


class ContentMatch(Signal):
    """The cosine between an item's attributes as they are now, and the weighted sum of those in the history."""

    name = "content-match"
    features = [
        replace(Feature.evidence("all", 1, _MATCH_KNOTS), least=LEAST),
        Feature.evidence("last-5", 0.2, _MATCH_KNOTS),
        # For these items of the history no other signal speaks, so this one stands in for them all.
        replace(Feature.linear("new in the history", 0, 1, 8, rises=True), least=(0.3,) * len(LENGTHS)),
    ]

    def __init__(self, fitted: Fitted) -> None:
        super().__init__(fitted)
        self.model, self._size = Content(ContentParams(), fitted), len(fitted.arrays["versions"])

    @classmethod
    def fit(cls, data: TrainingData) -> Fitted | None:
        if cls.name not in data.memo:
            data.memo[cls.name], context = None, replace(data.context, previous=cls.last_vectors(data.context))
            # The vectors follow from the catalog, so no rows need go to an executor.
            described = replace(data.state, histories=Histories(Interactions.empty()))
            with suppress(CannotTrain):
                data.memo[cls.name] = elsewhere(lambda: Content.fit_scores(ContentParams(), described, context))
        if (fitted := data.memo[cls.name]) is None:
            return None
        return Fitted(
            {**fitted.arrays, "had_no_rows": np.append(data.state.item_stats.rows == 0, True)}, fitted.metadata
        )

    @classmethod
    def last_vectors(cls, context: FitContext) -> Fitted | None:
        """The content model within the last blend."""
        if not context.previous or cls.name not in context.previous.metadata.get("signals", {}):
            return None
        last = context.previous.part("signals").part(cls.name)
        return replace(last, arrays={name: array for name, array in last.arrays.items() if name != "had_no_rows"})

    def _profiles(self, history: History) -> _Profiles:
        if self.name not in history.memo:
            vectors, weights = self.model.item_vectors(history.state.catalog)[0], history.weights.T.take(_WEIGHTED, 0)
            weights[2] *= self.fitted.arrays["had_no_rows"].take(history.items, mode="clip")
            sums = np.zeros((2 + bool(np.count_nonzero(weights[2])), vectors.shape[1]), np.float32)
            lengths = np.empty(3, np.float32)
            sum_sparse_rows(vectors.indptr, vectors.indices, vectors.data, history.items, weights, sums, lengths)
            # The new items count by their part in the whole history.
            lengths[2] = lengths[0]
            history.memo[self.name] = _Profiles(vectors, weights, sums, lengths)
        profiles: _Profiles = history.memo[self.name]
        return profiles

    def describes_any(self, history: History) -> bool:
        indptr = self._profiles(history).vectors.indptr
        return bool((indptr[history.items + 1] > indptr[history.items]).any())

    def matches(self, history: History, items: Ints) -> Floats:
        """The first feature alone."""
        self._match(history, items.astype(np.int32, copy=False), values := np.empty((1, len(items)), np.float32))
        return np.asarray(values[0])

    def _match(self, history: History, items: Ints, values: Floats) -> None:
        vectors, _, sums, lengths = self._profiles(history)
        dot_sparse_rows(vectors.indptr, vectors.indices, vectors.data, items, sums[: len(values)], lengths, values)

    def new_items(self, history: History) -> Ints:
        """Those that are newer than the model, or came too late to have a history."""
        fresh, size = history.state.fresh_items, len(history.state.catalog)
        if size > self._size:
            fresh = np.append(fresh[fresh < self._size], np.arange(max(self._size, size - SEARCHED_NEW_ITEMS), size))
        return fresh[-SEARCHED_NEW_ITEMS:]

    def retrieve(self, history: History, k: int, eligible: Mask) -> Ints:
        """The best matches among new items, or among all if the history is largely of items that had no rows."""
        profiles = self._profiles(history)
        share = float(profiles.weights[2] @ profiles.weights[2]) if len(profiles.sums) > 2 else 0
        searched = np.arange(len(eligible)) if share > SEARCH_ALL_ABOVE else self.new_items(history)
        if not len(searched) or not len(searched := searched[eligible[searched]]):
            return NO_INDICES
        matches = self.matches(history, searched)
        return taken(take_listed, int(k * max(share, 0.25)), eligible, searched.astype(np.int32), matches, 0)

    def fill(self, history: History, candidates: CandidateSet, values: Floats) -> None:
        self._match(history, candidates.items, values)

    def by_history(self, history: History, items: Ints, values: Floats, terms: Floats) -> Floats:
        vectors, weights, _, lengths = self._profiles(history)
        weights = shares(values, terms).T @ (weights / lengths[:, None])
        return np.asarray((vectors[items] @ vectors[history.items].T).toarray() * weights)


class ContentNeighbors(ItemToItem):
    """The cube of that cosine between two items, which leaves little to any but the closest."""

    name = "content"
    weightings = {"all": 0.5, "last-5": 0.2, "this-visit": 0.1, "cart": 0.7, "dislikes": 0.5}
    votes = {"all": 0.3, "last-5": 0.2, "cart": 0.5, "dislikes": 0.5}

    @classmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None:
        if (fitted := ContentMatch.fit(data)) is None:
            return None
        if earlier := data.earlier.get(cls.name):
            return unpacked("weights", earlier.arrays)
        catalog = data.state.catalog
        current = np.delete(np.arange(len(catalog)), data.context.retired)
        compared = top(data.state.item_stats.user_counts, current, COMPARED_ITEMS)
        if not len(compared):
            return None
        return content_weights(Content(ContentParams(), fitted).item_vectors(catalog)[0], np.sort(compared), 60)
