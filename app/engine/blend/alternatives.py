"""Alternatives to an item: those that are described alike and that suit the same people.

Either alone misleads. A teapot has the audience of its teacup, and an unknown film has the genres of a classic. So the
two are multiplied, and an item needs some of both.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from app.engine.arrays import NO_INDICES, Floats, Ints, Mask, Sparse, ratio, top, unpacked
from app.engine.data.catalog import WIDE_CATALOG
from app.engine.data.policy import DECISIVE_WEIGHT
from app.engine.data.state import DatasetState
from app.engine.reasons import Explanation, Terms
from app.engine.scoring import Candidates, Scorer
from app.engine.signals.bank import SignalBank
from app.engine.signals.collaborative import Cosine, Orders
from app.engine.signals.content import SEARCHED_NEW_ITEMS, ContentMatch
from app.engine.signals.factors import ImplicitFactors
from app.engine.similarity.similarities import Similarities

# What an item gets on each count for having nothing in common with the anchor, where the closest item gets 1.
LEAST_DESCRIBED, LEAST_AUDIENCE = 0.08, 0.15
# With this many users, an item's factors are taken at half their word.
HALF_TRUSTED = 10
# Descriptions count to this power, so that one shared word is little beside most words shared.
POWER = 1.5
# The most that an item loses for sharing orders with the anchor. Few people buy two alternatives at once.
COMPLEMENT_DISCOUNT = 0.85
# In a wide catalog, so many items are compared for sharing a feature, and so many more where a filter leaves too few.
SEARCHED_BY_FEATURES, SEARCHED_IF_FEW = 1500, 20_000


class Alternatives:
    def __init__(self, bank: SignalBank) -> None:
        self.content, self.factors = bank.find(ContentMatch), bank.find(ImplicitFactors)
        self.cosine, self.orders = bank.find(Cosine), bank.find(Orders)

    @cached_property
    def holders(self) -> Sparse:
        """Features × items, as of the training."""
        assert self.content
        return unpacked("vectors", self.content.fitted.arrays).T.tocsr()

    def scorer(self, item: int, state: DatasetState) -> "AlternativeScorer":
        return AlternativeScorer(self, item, state)

    def similarities(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        scorer, size = self.scorer(item, state), len(state.catalog)
        items, (scores, overlap) = np.arange(size) if whole else scorer.near, np.zeros((2, size))
        scores[:] = np.nan
        scores[items] = scorer.score(items)
        overlap[items] = scorer.shared_features(items) * ~np.isnan(scores[items])
        return Similarities("blend", scores, overlap, needs_overlap=False, partial=len(items) < size)


class _Measures(NamedTuple):
    """How alike some items are to the anchor, each from 0 up."""

    attributes: Floats
    factors: Floats
    users: Floats
    orders: Floats


class AlternativeScorer(Scorer):
    """Each measure counts as a share of the closest item's. That item is sought among those that are `near`."""

    def __init__(self, parts: Alternatives, anchor: int, state: DatasetState) -> None:
        self._parts, self._anchor, self._state = parts, anchor, state
        self._vectors = parts.content.model.item_vectors(state.catalog)[0] if parts.content else None
        self.near = self._near()
        self._of_near = self._measures(self.near)
        self._most = _Measures(*(max(float(each.max(initial=0)), 1e-9) for each in self._of_near))  # type: ignore[arg-type]
        self._most_audience = max(float(self._audience(self._of_near).max(initial=0)), 1e-9)

    def _near(self) -> Ints:
        """Every item or, in a wide catalog, those that share users or the anchor's rarest features, and the newest."""
        parts, size = self._parts, len(self._state.catalog)
        if size <= WIDE_CATALOG:
            return np.arange(size, dtype=np.int32)
        found = [signal.matrix.columns_of(self._anchor) for signal in (parts.cosine, parts.orders) if signal]
        if self._vectors is not None:
            holders, features = parts.holders, self._vectors.indices[slice(*self._vectors.indptr[self._anchor :][:2])]
            room = SEARCHED_BY_FEATURES
            for feature in features[np.argsort(holders.indptr[features + 1] - holders.indptr[features])].tolist():
                found.append(holders.indices[holders.indptr[feature] : holders.indptr[feature + 1]][:room])
                room -= len(found[-1])
            found.append(np.arange(max(holders.shape[1], size - SEARCHED_NEW_ITEMS), size))
        return np.unique(np.concatenate([NO_INDICES, *found])).astype(np.int32)

    def _measures(self, items: Ints) -> _Measures:
        """The anchor's own variants get 0."""
        parts, anchor, state = self._parts, np.array([self._anchor]), self._state
        attributes, factors, users, orders = np.zeros((4, len(items)))
        if parts.content:
            attributes[:] = parts.content.model.cosines(state, items, anchor)[:, 0]
        if parts.factors and self._anchor < len(table := parts.factors.model.items):
            # Factors find items that suit the same people though nobody has both.
            rows, counts = table.take(items, axis=0, mode="clip"), state.item_stats.user_counts[items]
            lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows) * (table[self._anchor] ** 2).sum()) + 1e-18
            cosines = (rows @ table[self._anchor] / lengths).clip(min=0) * (items < len(table))
            factors = cosines**2 * counts / (counts + HALF_TRUSTED)
        if parts.cosine:
            users = parts.cosine.matrix.between(anchor, items)[0].clip(min=0)
        # An order of views is a visit, in which people do compare alternatives.
        if parts.orders and state.policy.weights.max() >= DECISIVE_WEIGHT:
            orders = parts.orders.matrix.between(anchor, items)[0].clip(min=0)
        is_other = state.product_of(items) != self._anchor
        return _Measures(*(each * is_other for each in (attributes, factors, users, orders)))

    def _audience(self, measures: _Measures) -> Floats:
        return measures.factors / self._most.factors + (measures.users / self._most.users) ** 2

    def _scores(self, measures: _Measures) -> tuple[Floats, Floats]:
        """The scores, and the share of each that is owed to the description."""
        count, described = self._state.item_stats.user_counts[self._anchor], measures.attributes / self._most.attributes
        audience = (self._audience(measures) / self._most_audience).clip(max=1) * count / (count + HALF_TRUSTED)
        scores = (described.clip(max=1) ** POWER + LEAST_DESCRIBED) * (audience + LEAST_AUDIENCE)
        # A wholesaler buys every colour, so what is described nearly the same loses little.
        scores *= 1 - COMPLEMENT_DISCOUNT * np.sqrt(measures.orders / self._most.orders) * (1 - measures.attributes**2)
        return np.where(described + audience > 0, scores, np.nan), ratio(described, described + audience, 0)

    def retrieve(self, k: int, eligible: Mask) -> Candidates:
        items, scores = self.near, self._scores(self._of_near)[0]
        if len(items) < len(eligible) and np.count_nonzero(eligible[items] & (scores > 0)) < k:
            # A narrow filter has left too few of the near ones.
            scores = self.score(items := np.union1d(items, np.flatnonzero(eligible)[:SEARCHED_IF_FEW]))
        best = top(scores, np.flatnonzero(eligible[items] & (scores > 0)), k)
        return Candidates(items[best], scores[best])

    def score(self, items: Ints) -> Floats:
        return self._scores(self._measures(items))[0]

    def shared_features(self, items: Ints) -> Floats:
        if self._vectors is None:
            return np.zeros(len(items))
        return np.asarray(np.diff(self._vectors[items][:, self._vectors[[self._anchor]].indices].indptr), float)

    def explain(self, items: Ints) -> list[Explanation]:
        scores, described = self._scores(self._measures(items))
        return [
            [Terms("item", [self._anchor], np.array([score * (1 - share)])), *self._by_feature(item, score * share)]
            for item, score, share in zip(items.tolist(), scores.tolist(), described.tolist(), strict=True)
        ]

    def _by_feature(self, item: int, amount: float) -> Explanation:
        """The amount, shared out over the features of both items."""
        if not amount or self._parts.content is None or self._vectors is None:
            return []
        names, both = (
            self._parts.content.model.space.names,
            self._vectors[[self._anchor]].multiply(self._vectors[[item]]).tocsr(),
        )
        return [Terms("feature", [names[k] for k in both.indices], amount * both.data / both.data.sum())]
