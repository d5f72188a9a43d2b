"""Orders matches by their relevance and, where that is nearly equal, by the user's taste and by popularity."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints, Mask, top
from app.engine.reasons import Explanation, single
from app.engine.scoring import Candidates, Scorer

# Gives up to k eligible matches, best first. Their relevance runs from 0 to about 1.
Find = Callable[[int, Mask], Candidates]

# The most that taste adds to an item's relevance or takes from it.
TASTE = 0.1
# The most that popularity adds, beside a user's taste and alone.
POPULARITY_WITH_TASTE, POPULARITY_ALONE = 0.05, 0.2
# Taste gives half of its most to an item that is this far along from a typical item's score to the best one's.
HALF_TASTE = 0.25
# How many items are scored to learn what is typical, and how many more matches than are asked for.
SAMPLE, POOL = 32, 100


def given_matches(items: Ints, scores: Floats) -> Find:
    """For matches from another search engine. Their scores, on any scale, are spread from 0 for the worst to 1."""
    # Halves are taken so that the difference of two huge scores does not overflow.
    halves = np.asarray(scores, np.float64) / 2
    order = np.argsort(-halves, kind="stable")
    order = order[np.sort(np.unique(items[order], return_index=True)[1])]
    items, halves = items[order], halves[order]
    spread = halves[0] - halves[-1] if len(items) else 0
    relevance = (halves - halves[-1]) / spread if spread else np.ones(len(items))

    def find(k: int, eligible: Mask) -> Candidates:
        places = np.flatnonzero(eligible[items])[:k]
        return Candidates(items[places], relevance[places])

    return find


class MatchScorer(Scorer):
    """An item's score is its relevance, plus a little for taste and popularity. No other match has a part in it.

    `popularity` has an entry for each item. `one_per_product` chooses among the eligible matches that are variants.
    """

    def __init__(
        self,
        find: Find,
        taste: Scorer | None,
        popularity: Floats,
        one_per_product: Callable[[Candidates], Candidates] | None = None,
    ) -> None:
        self._find, self._taste, self._popularity, self._one_per_product = find, taste, popularity, one_per_product

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        items, relevance = self._matches
        if not (is_eligible := eligible[items]).all():
            items, relevance = items[is_eligible], relevance[is_eligible]
        if self._one_per_product:
            items, relevance = self._one_per_product(Candidates(items, relevance))
        if 0 < k < len(items):
            # Nothing can lift a match that is further than this under the kth.
            reach = 2 * TASTE + POPULARITY_WITH_TASTE if self._taste else POPULARITY_ALONE
            near = np.count_nonzero(relevance >= relevance[k - 1] - reach)
            items, relevance = items[:near], relevance[:near]
        scores = relevance + self._for_popularity(items)
        if self._taste and len(items):
            if len(items) > k + POOL:
                # Scoring them all would be slow. The best without taste are scored, and those that taste likes best.
                (is_match := np.zeros(len(eligible), bool))[items] = True
                (is_chosen := np.zeros(len(eligible), bool))[self._taste.retrieve(k + POOL, is_match).items] = True
                is_chosen[items[top(scores, np.arange(len(items)), k + POOL)]] = True
                items, scores = items[is_scored := is_chosen[items]], scores[is_scored]
            scores = scores + self._for_taste(self._taste.score(items))
        best = top(scores, np.arange(len(items)), k)
        return Candidates(items[best], scores[best])

    def score(self, items: Ints) -> Floats:
        scores = self._relevance[items] + self._for_popularity(items)
        return scores + self._for_taste(self._taste.score(items)) if self._taste and len(items) else scores

    def explain(self, items: Ints) -> list[Explanation]:
        parts = zip(self._relevance[items].tolist(), self._for_popularity(items).tolist(), strict=True)
        explanations = [[single("relevance", relevance), single("popularity", popular)] for relevance, popular in parts]
        if not self._taste or not len(items):
            return explanations
        scores = self._taste.score(items)
        added, known = self._for_taste(scores), np.flatnonzero(np.isfinite(scores))
        for place in np.flatnonzero(np.isinf(scores)):
            explanations[place].append(single("baseline", added[place]))
        for place, own in zip(known, self._taste.explain(items[known]) if len(known) else (), strict=True):
            # The model's terms shrink as its score did, and the baseline takes off what a typical item has.
            typical, half = self._taste_scale
            factor = TASTE / (abs(float(scores[place]) - typical) + half)
            terms = [each._replace(amounts=each.amounts.astype(np.float64) * factor) for each in own]
            explanations[place] += [*terms, single("baseline", added[place] - sum(t.amounts.sum() for t in terms))]
        return explanations

    @cached_property
    def _matches(self) -> Candidates:
        """All of them, found once however often boosts and caps ask."""
        return self._find(len(self._popularity), np.ones(len(self._popularity), bool))

    @cached_property
    def _relevance(self) -> Floats:
        relevance = np.full(len(self._popularity), np.nan)
        relevance[self._matches.items] = self._matches.scores
        return relevance

    @cached_property
    def _highest_popularity(self) -> float:
        return float(np.fmax.reduce(self._popularity, initial=0)) or 1.0

    def _for_popularity(self, items: Ints) -> Floats:
        """It grows with the fourth root, so that it tells apart the many items that are far from the most popular."""
        share = np.fmax(self._popularity[items], 0, dtype=np.float64) / self._highest_popularity
        return np.asarray(np.sqrt(np.sqrt(share)) * (POPULARITY_WITH_TASTE if self._taste else POPULARITY_ALONE))

    @cached_property
    def _taste_scale(self) -> tuple[float, float]:
        """A typical item's score, and how far above it half of `TASTE` is reached. Each model has its own scale."""
        assert self._taste
        size = len(self._popularity)
        sample = self._taste.score(np.unique(np.linspace(0, size - 1, SAMPLE).astype(np.int32)))
        known = sample[np.isfinite(sample)]
        # A model that is silent on most items scores the evidence for the others, from 0 up.
        typical = float(np.median(known)) if 2 * len(known) > len(sample) else 0.0
        best = self._taste.retrieve(1, np.ones(size, bool)).scores
        spread = float(best[0]) - typical if len(best) else 0
        return typical, HALF_TASTE * (spread if 0 < spread < np.inf else abs(typical) or 1.0)

    def _for_taste(self, scores: Floats) -> Floats:
        typical, half = self._taste_scale
        above = np.nan_to_num(scores.astype(np.float64) - typical)
        return np.asarray(TASTE * (above / (np.abs(above) + half)))
