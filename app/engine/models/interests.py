"""Popular items of the kinds that a user's attributes name. It reads the live data, so there is nothing to train."""

import math
from collections.abc import Sequence

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, places_in, top
from app.engine.data.interests import Interest, interest_share, stated_interests
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params
from app.engine.models.base import Model
from app.engine.reasons import Explanation, Terms
from app.engine.scoring import Candidates, ExhaustiveScorer, Scorer

# So many items of each kind are given a rank. The others share the next one, and go by their popularity.
RANKED = 1000
# An item's popularity is multiplied by this for each further interest that it meets.
OVERLAP_FACTOR = 3.0
# Added to every item's popularity, so that the factor also orders items that have none.
LEAST_POPULARITY = 1e-3


def best_ranks(interests: Sequence[Interest], scores: Floats) -> Floats:
    """Each item's best rank by these scores within any of its kinds, from 1. It is NaN for an item of no kind.

    Going by it, the kinds take turns, however much more popular one is than another.
    """
    ranks = np.full(len(scores), np.nan)
    for interest in interests:
        ranks[interest.items] = np.fmin(ranks[interest.items], RANKED + 1)
        best = top(scores, interest.items, RANKED)
        ranks[best] = np.minimum(ranks[best], np.arange(1, len(best) + 1))
    return ranks


class _KindRanking:
    """Scores for the items of the stated kinds alone, which are in order. Equal scores go by the larger of `ties`."""

    def __init__(self, items: Ints, scores: Floats, ties: Floats) -> None:
        self._items, self._by_place = items, ExhaustiveScorer(scores, ties=ties)

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        places, scores = self._by_place.retrieve(k, eligible[self._items])
        return Candidates(self._items[places], scores)

    def score(self, items: Ints) -> Floats:
        return self._by_place.score(places_in(self._items, items))


class InterestScorer(Scorer):
    """With a history, it retrieves only the interests' `share` of what is asked for, and leaves the rest to others."""

    def __init__(self, interests: Sequence[Interest], query: Query, state: DatasetState) -> None:
        self.interests, self.share = interests, interest_share(query)
        # Each kind's items are in order, and a stable sort just merges such runs.
        items = np.sort(np.concatenate([interest.items for interest in interests]), kind="stable")
        items = items[np.append(True, items[1:] != items[:-1])]
        kinds = [interest._replace(items=items.searchsorted(interest.items)) for interest in interests]
        weights = state.popularity[items].clip(min=0) + LEAST_POPULARITY
        for kind in kinds:
            weights[kind.items] *= OVERLAP_FACTOR
        scores = np.log1p(RANKED / best_ranks(kinds, weights))
        scores[np.isin(items, query.evidence.item[query.evidence.strength < 0])] = np.nan
        self.ranking = _KindRanking(items, scores, weights)

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        return self.ranking.retrieve(math.floor(k * self.share + 0.5), eligible)

    def score(self, items: Ints) -> Floats:
        return self.ranking.score(items)

    def explain(self, items: Ints) -> list[Explanation]:
        return [[terms] for terms in self.shared_out(items, self.score(items))]

    def met(self, items: Ints) -> Mask:
        """Interests × these items: whether the item is of that kind."""
        held = (interest.items for interest in self.interests)
        return np.array([own.take(own.searchsorted(items), mode="clip") == items for own in held])

    def shared_out(self, items: Ints, amounts: Floats) -> list[Terms]:
        """Each item's amount, in equal parts for the interests that it meets."""
        met, features = self.met(items), [interest.feature for interest in self.interests]
        return [Terms("feature", features, parts) for parts in (met * amounts / met.sum(axis=0).clip(min=1)).T]


class Interests(Model):
    Parameters = Params

    @classmethod
    def fit(cls, params: Params, state: DatasetState, context: FitContext) -> Fitted:
        return Fitted()

    def scorer(self, query: Query, state: DatasetState) -> InterestScorer | None:
        interests = stated_interests(query, state)
        return InterestScorer(interests, query, state) if interests else None


INTERESTS = Interests(Params(), Fitted())
