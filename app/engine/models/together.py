"""Bought together: items vote for those that share baskets with them."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, Ints, Mask, entries, looked_up, packed, places_in, top, totals, unpacked
from app.engine.content.look_alikes import LookAlikes
from app.engine.data.baskets import baskets_of
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms
from app.engine.scoring import Candidates, Scorer
from app.engine.similarity.similarities import Similarities
from app.engine.solvers.complements import complement_weights, complements_first, shared_baskets, uncrowded
from app.engine.solvers.item_weights import MOST_WEIGHTS

# Beside a cart, all that the customer had before counts as this share of it.
PAST_SHARE = 0.25
# Only the latest baskets are read, with this many items in all. Older ones would count for little.
MOST_BASKET_ITEMS = 30_000_000
# Only this many items, those in the most baskets, are compared by their attributes.
DESCRIBED_ITEMS = 20_000
# An item in fewer baskets than this borrows the weights of its look-alikes. The fewer, the more it borrows.
ENOUGH_BASKETS, LENDERS = 10, 10
# Only the latest of a history's items borrow, as each takes a search.
MOST_BORROWERS = 5


class TogetherParams(Params):
    k: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The weights kept for each item."""

    def working_bytes(self, size: Size) -> float:
        return 50 * min(size.items * min(self.k, size.items), MOST_WEIGHTS) + 60 * min(size.rows, MOST_BASKET_ITEMS)

    def history_bytes(self, size: Size) -> float:
        return 20 * size.rows


class Votes(NamedTuple):
    """Each vote is from a place in the history, for an item."""

    place: Ints
    item: Ints
    amount: Floats
    # How much the item looks like the one that votes for it, from 0 to 1.
    likeness: Floats


class VoteScorer(Scorer):
    """Adds up the votes. Its work grows with their number, and not with the catalog."""

    is_exhaustive = True

    def __init__(self, history: Ints, votes: Votes) -> None:
        items, group = np.unique(votes.item, return_inverse=True)
        scores = totals(group, votes.amount, len(items))
        factors: Floats = np.ones(len(items))
        if len(alike := np.flatnonzero(votes.likeness * (votes.amount > 0))):
            np.maximum.at(likeness := np.zeros(len(items)), group[alike], votes.likeness[alike])
            factors = complements_first(scores, likeness, np.flatnonzero((scores > 0) & ~np.isin(items, history)))
        scores = scores * factors
        self._history, self._votes = history, votes._replace(amount=votes.amount * factors[group])
        self.items, self.scores = items[scores != 0], scores[scores != 0]

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        known = self.items[: np.searchsorted(self.items, len(eligible))]
        best = top(self.scores, np.flatnonzero(eligible[known] & (self.scores[: len(known)] > 0)), k)
        return Candidates(self.items[best], self.scores[best])

    def score(self, items: Ints) -> Floats:
        return looked_up(self.scores, places_in(self.items, items), np.nan)

    def explain(self, items: Ints) -> list[Explanation]:
        wanted = np.isin(self._votes.item, items)
        place, item, amount, _ = (column[wanted] for column in self._votes)
        owns = (item == each for each in items)
        return [[Terms("item", self._history, totals(place[own], amount[own], len(self._history)))] for own in owns]

    def disfavored(self) -> Ints:
        return np.asarray(self.items[self.scores < 0])


class Together(Calibrated):
    """score(i) = Σ strength(j) × weight(j, i), over the items j of the history. The best ten are then reordered."""

    algorithm = "together"
    Parameters = TogetherParams
    params: TogetherParams
    learns_from_history = False
    reads_every_item = False

    def __init__(self, params: TogetherParams, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.item_weights = unpacked("item_weights", fitted.arrays)
        self._look_alikes = LookAlikes(fitted.part("look_alikes")) if "look_alikes" in fitted.metadata else None

    @classmethod
    def fit_scores(cls, params: TogetherParams, state: DatasetState, context: FitContext) -> Fitted:
        if not (baskets := baskets_of(state).latest(MOST_BASKET_ITEMS)).matrix.nnz:
            raise CannotTrain(
                "No order has two items, and no user has strong events, such as purchases, on two items within an "
                "hour. Send such events with an `order` or a time, or import order lines. Ratings and views are not "
                "purchases."
            )
        counts = totals(baskets.matrix.indices, None, len(state.catalog))
        weights = complement_weights(baskets, state.item_stats.clock, params.k)
        known = np.sort(top(counts, np.flatnonzero(counts), DESCRIBED_ITEMS))
        described = worded = LookAlikes.fit(state.catalog, known, context)
        # Sharing a category does not make a teacup an alternative to a teapot. It takes a text to tell.
        if not {"category", "tags"}.isdisjoint(state.catalog.types.values()):
            worded = LookAlikes.fit(state.catalog, known, context, only_text=True)
        likeness: Floats = np.zeros(weights.nnz)
        if worded:
            likeness = LookAlikes(worded).likeness(weights)
            weights = uncrowded(weights, likeness)
        arrays = {"counts": counts.astype(np.float32), "overlaps": shared_baskets(baskets, weights)}
        arrays["likeness"] = np.round(100 * likeness).astype(np.uint8)
        fitted = Fitted(packed("item_weights", weights) | arrays)
        return fitted.including("look_alikes", described) if described else fitted

    def is_quick(self, state: DatasetState) -> bool:
        return self.params.k <= 200

    def strengths(self, query: Query) -> Floats:
        """How much each item of the query's evidence counts."""
        strength, size = query.evidence.strength, query.cart_size
        past, cart = strength[: len(strength) - size], strength[len(strength) - size :]
        if not (allowed := PAST_SHARE * cart.clip(min=0).sum()):
            return strength
        return np.append(past * allowed / max(np.abs(past).sum(), allowed), cart)

    def _tally(self, history: Ints, strengths: Floats, state: DatasetState) -> VoteScorer:
        weights, counts = self.item_weights, self.fitted.arrays["counts"]
        own = np.flatnonzero(history < len(counts))
        # Each voter is a place in the history, the row of weights that it votes with, and that row's share.
        voters = [(own, history[own], np.ones(len(own)))]
        needs = 1 - looked_up(counts, history, 0) / ENOUGH_BASKETS
        if self._look_alikes and len(borrowers := np.flatnonzero(needs > 0)[-MOST_BORROWERS:]):
            nearest = self._look_alikes.nearest(state.catalog, history[borrowers], LENDERS)
            for place, (lenders, cosines) in zip(borrowers, nearest, strict=True):
                shares = cosines**3 * counts[lenders] / (counts[lenders] + ENOUGH_BASKETS)
                voters.append((np.full(len(lenders), place), lenders, needs[place] * shares / max(shares.sum(), 1)))
        places, rows, shares = (np.concatenate(column) for column in zip(*voters, strict=True))
        positions, voter = entries(weights.indptr, rows)
        place, item = places[voter], weights.indices[positions]
        # A lender's row may hold the borrower, which is no complement to itself.
        amount = (strengths[places] * shares)[voter] * weights.data[positions] * (item != history[place])
        return VoteScorer(history, Votes(place, item, amount, self.fitted.arrays["likeness"][positions] / 100))

    def scorer(self, query: Query, state: DatasetState) -> VoteScorer:
        return self._tally(query.evidence.item, self.strengths(query), state)

    def score_all(self, query: Query, state: DatasetState) -> Floats:
        scorer, scores = self.scorer(query, state), np.full(self.item_weights.shape[0], np.nan)
        scores[scorer.items] = scorer.scores
        return scores

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        return self.scorer(query, state).explain(items)

    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        """The scores for a cart of this one item. A pair whose weight was not kept has 0, and an overlap of 0."""
        scorer, weights = self._tally(np.array([item]), np.ones(1), state), self.item_weights
        scores, overlap = np.zeros((2, size := weights.shape[0]))
        scores[scorer.items] = scorer.scores
        if item < size:
            row = slice(*weights.indptr[item : item + 2])
            overlap[weights.indices[row]] = self.fitted.arrays["overlaps"][row]
        return Similarities(self.algorithm, scores, overlap, needs_overlap=False)
