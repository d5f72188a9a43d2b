"""Keeps a share of a list for the interests that a user has stated, while their history is short."""

import numpy as np

from app.engine.arrays import Floats, Ints, Mask
from app.engine.models.interests import InterestScorer, best_ranks
from app.engine.reasons import Explanation
from app.engine.scoring import Candidates, Scorer

# The model chooses among at least so many of its own best items, and as many popular ones of the stated kinds.
POOL = 60
# How far a lifted item's score is above that of the next.
MARGIN = 1e-3


class OnboardingScorer(Scorer):
    """Another scorer's list, in which the best items of the stated kinds are lifted until they have their share.

    The share is of places and not an amount to add, since how far those items lag differs from history to history.
    """

    def __init__(self, learned: Scorer, stated: InterestScorer) -> None:
        self._learned, self._stated = learned, stated
        # By item, what its score has been raised by. It keeps that, so its reasons hold however often it is retrieved.
        self._lifts: dict[int, float] = {}

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        own, others = self._learned.retrieve(max(k, POOL), eligible), eligible.copy()
        others[own.items] = others[self.disfavored()] = False
        popular = self._stated.ranking.retrieve(max(k, POOL), others).items
        items = np.concatenate([own.items, popular])
        scores = np.concatenate([own.scores, self._learned.score(popular) if len(popular) else []])
        lifts = self._needed(items, scores)
        for place in np.argsort(-scores - lifts, kind="stable")[:k].tolist():
            self._lifts.setdefault(int(items[place]), float(lifts[place]))
        scores += self._lifted(items)
        best = np.argsort(-scores, kind="stable")[:k]
        return Candidates(items[best], scores[best])

    def score(self, items: Ints) -> Floats:
        return self._learned.score(items) + self._lifted(items)

    def explain(self, items: Ints) -> list[Explanation]:
        stated = self._stated.shared_out(items, self._lifted(items))
        return [[*own, terms] for own, terms in zip(self._learned.explain(items), stated, strict=True)]

    def disfavored(self) -> Ints:
        return self._learned.disfavored()

    def _lifted(self, items: Ints) -> Floats:
        return np.array([self._lifts.get(item, 0.0) for item in items.tolist()])

    def _needed(self, items: Ints, scores: Floats) -> Floats:
        """The least lifts by which the kinds take turns at evenly spaced places, or come earlier on their own merit."""
        met = self._stated.met(items)
        kinds = [each._replace(items=row.nonzero()[0]) for each, row in zip(self._stated.interests, met, strict=True)]
        ranks = best_ranks(kinds, scores)
        wanted = np.lexsort((-scores, ranks))[: np.count_nonzero(met.any(axis=0))]
        due = {int((turn + 0.5) / self._stated.share): entry for turn, entry in enumerate(wanted.tolist())}
        by_score, is_due = iter(np.argsort(-scores, kind="stable").tolist()), dict[int, bool]()
        for place in range(len(items)):
            if place in due and due[place] not in is_due:
                is_due[due[place]] = True
            else:
                is_due[next(entry for entry in by_score if entry not in is_due)] = False
        lifted, below = scores.tolist(), -np.inf
        for entry in reversed(is_due):
            if is_due[entry]:
                lifted[entry] = max(lifted[entry], below + MARGIN)
            below = lifted[entry]
        return np.asarray(lifted - scores)
