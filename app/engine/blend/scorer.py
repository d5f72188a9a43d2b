"""One list by a blend: retrieve candidates, work out their features, and rank them."""

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, top
from app.engine.data.state import FRESH_USERS
from app.engine.ranker.curves import Ranker
from app.engine.reasons import Explanation, Terms, single
from app.engine.rerank import newcomers
from app.engine.rerank.hits import LONG, hit_discounts
from app.engine.scoring import Candidates, Scorer
from app.engine.signals.bank import CANDIDATES, SignalBank
from app.engine.signals.base import CandidateSet, History
from app.engine.signals.content import ContentMatch

# The evidence of a rating just under the middle of its scale.
LUKEWARM = 0.16
CLOSEST_TO_A_DISLIKE = 20
# Taken from the score of a disliked item itself, which no signal speaks against.
DISLIKED_PENALTY = 20


class BlendScorer(Scorer):
    """A score is the ranker's, less a discount for hits. With `content`, new items that suit the history are lifted."""

    def __init__(self, bank: SignalBank, ranker: Ranker, history: History, content: ContentMatch | None) -> None:
        self._bank, self._ranker, self._history, self._content = bank, ranker, history, content
        # By item, what a newcomer's score has been raised by.
        self._lifts: dict[int, float] = {}

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        if not self._likes_anything():
            return Candidates(NO_INDICES, np.zeros(0))
        if len(disliked := self._disliked()):
            (eligible := eligible.copy())[disliked] = False
        candidates = self._bank.retrieve(self._history, max(CANDIDATES, 2 * k), eligible)
        scores = self._scores(candidates)
        if self._content and len(new := self._content.new_items(self._history)):
            scores += self._lifted(self._content, candidates, scores, new)
        best = (-scores).argsort()[:k]
        return Candidates(candidates.items[best], scores[best])

    def score(self, items: Ints) -> Floats:
        scores = self._scores(CandidateSet(items, self._history)).astype(np.float64)
        if self._lifts:
            scores += [self._lifts.get(item, 0) for item in items.tolist()]
        return np.asarray(scores - DISLIKED_PENALTY * np.isin(items, self._disliked()))

    def explain(self, items: Ints) -> list[Explanation]:
        history, candidates = self._history, CandidateSet(items, self._history)
        values = self._bank.values(history, candidates)
        terms = self._ranker.terms(values, len(history.items), candidates.is_repeat)
        explanations = self._bank.explain(history, candidates.items, values, terms, -self._discounts(candidates))
        disliked = set(self._disliked().tolist())
        for item, explanation in zip(items.tolist(), explanations, strict=True):
            if item in disliked:
                explanation.append(Terms("item", [item], np.array([-DISLIKED_PENALTY], float)))
            if self._lifts.get(item):
                explanation.append(single("baseline", self._lifts[item], "new item"))
        return explanations

    def disfavored(self) -> Ints:
        """What was disliked, and only the closest items: every hit is a little like every other."""
        (items, votes), disliked = self._bank.votes(self._history), self._disliked()
        return np.union1d(disliked, items[top(-votes, np.flatnonzero(votes < 0), CLOSEST_TO_A_DISLIKE * len(disliked))])

    def _disliked(self) -> Ints:
        return self._history.items[self._history.evidence.strength < 0]

    def _likes_anything(self) -> bool:
        evidence = self._history.evidence
        strength = evidence.strength
        return strength.item(strength.argmax()) >= LUKEWARM or bool((strength[~evidence.rated] > 0).any())

    def _scores(self, candidates: CandidateSet) -> Floats:
        values = self._bank.values(self._history, candidates)
        scores = self._ranker.scores(values, len(self._history.items), candidates.is_repeat)
        return scores if len(self._history.items) >= LONG else scores - self._discounts(candidates)

    def _discounts(self, candidates: CandidateSet) -> Floats:
        history, state = self._history, self._history.state
        users = state.item_stats.user_counts.take(candidates.items) * (1 - candidates.is_repeat)
        return hit_discounts(users, len(state.user_index.users), len(history.items))

    def _lifted(self, content: ContentMatch, candidates: CandidateSet, scores: Floats, new: Ints) -> Floats:
        """An item keeps its first lift, so that its reasons hold however often it is retrieved."""
        is_newcomer = np.zeros(len(scores) + 1, bool)
        is_newcomer[candidates.places_of(new[self._history.state.item_stats.user_counts[new] < FRESH_USERS])] = True
        added = newcomers.lifts(scores, content.matches(self._history, candidates.items), is_newcomer[1:])
        for place in np.flatnonzero(is_newcomer[1:]).tolist():
            added[place] = self._lifts.setdefault(int(candidates.items[place]), float(added[place]))
        return added
