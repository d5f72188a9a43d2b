"""Alternatives to an item: those that are described alike and that suit the same people.

Either alone misleads. A teapot has the audience of its teacup, and an unknown film has the genres of a classic. So the
two are multiplied, and an item needs some of both.
"""

from functools import cached_property

import numpy as np

from app.engine.arrays import Floats, Ints, padded, ratio
from app.engine.data.policy import DECISIVE_WEIGHT
from app.engine.data.state import DatasetState
from app.engine.reasons import Explanation, Terms
from app.engine.scoring import ExhaustiveScorer
from app.engine.signals.bank import SignalBank
from app.engine.signals.collaborative import Cosine, Orders
from app.engine.signals.content import ContentMatch
from app.engine.signals.factors import ImplicitFactors
from app.engine.signals.item_to_item import ItemToItem
from app.engine.similarity.similarities import Similarities

# What an item gets on each count for having nothing in common with the anchor, where the closest item gets 1.
LEAST_DESCRIBED, LEAST_AUDIENCE = 0.08, 0.15
# With this many users, an item's factors are taken at half their word.
HALF_TRUSTED = 10
# Descriptions count to this power, so that one shared word is little beside most words shared.
POWER = 1.5
# The most that an item loses for sharing orders with the anchor. Few people buy two alternatives at once.
COMPLEMENT_DISCOUNT = 0.85


class Alternatives:
    def __init__(self, bank: SignalBank) -> None:
        self._content, self._factors = bank.find(ContentMatch), bank.find(ImplicitFactors)
        self._cosine, self._orders = bank.find(Cosine), bank.find(Orders)

    @cached_property
    def _lengths(self) -> Floats:
        assert self._factors
        return np.asarray(np.linalg.norm(self._factors.model.items, axis=1) + 1e-9)

    def _by_description(self, item: int, state: DatasetState) -> tuple[Floats, Floats]:
        """For each item, the cosine of its attributes with this one's, and how many features it shares."""
        if self._content is None:
            return np.zeros(len(state.catalog)), np.zeros(len(state.catalog))
        compared = self._content.model.similar_items(item, state, whole=True)
        return np.nan_to_num(compared.scores), compared.overlap

    def _by_audience(self, item: int, state: DatasetState) -> Floats:
        """Factors find items that suit the same people though nobody has both. Shared users confirm the closest."""
        audience, users = np.zeros(len(state.catalog)), state.item_stats.user_counts
        if self._factors and item < len(factors := self._factors.model.items):
            cosines = padded(factors @ factors[item] / (self._lengths * self._lengths[item]), len(users))
            audience += _relative(cosines.clip(min=0) ** 2 * users / (users + HALF_TRUSTED), item, state)
        if self._cosine:
            audience += _row(self._cosine, item, state) ** 2
        return _relative(audience, item, state) * float(users[item] / (users[item] + HALF_TRUSTED))

    def _parts(self, item: int, state: DatasetState) -> tuple[Floats, Floats, Floats]:
        """The scores, the share of each that is owed to the description, and the number of shared features."""
        (cosines, overlap), audience = self._by_description(item, state), self._by_audience(item, state)
        described = _relative(cosines, item, state)
        scores = (described**POWER + LEAST_DESCRIBED) * (audience + LEAST_AUDIENCE)
        # An order of views is a visit, in which people do compare alternatives.
        if self._orders and state.policy.weights.max() >= DECISIVE_WEIGHT:
            # A wholesaler buys every colour, so what is described nearly the same loses little.
            scores *= 1 - COMPLEMENT_DISCOUNT * np.sqrt(_row(self._orders, item, state)) * (1 - cosines**2)
        is_related = described + audience > 0
        return np.where(is_related, scores, np.nan), ratio(described, described + audience, 0), overlap * is_related

    def similarities(self, item: int, state: DatasetState) -> Similarities:
        scores, _, overlap = self._parts(item, state)
        return Similarities("blend", scores, overlap, needs_overlap=False)

    def scorer(self, item: int, state: DatasetState) -> ExhaustiveScorer:
        scores, described, _ = self._parts(item, state)

        def explain(items: Ints) -> list[Explanation]:
            return [
                [
                    Terms("item", [item], scores[[other]] * (1 - described[other])),
                    *self._shared(item, other, scores[other] * described[other], state),
                ]
                for other in items.tolist()
            ]

        return ExhaustiveScorer(scores, explain)

    def _shared(self, item: int, other: int, amount: float, state: DatasetState) -> Explanation:
        """The amount, shared out over the features of both items."""
        if not amount or self._content is None:
            return []
        model = self._content.model
        vectors = model.item_vectors(state.catalog)[1]
        both = vectors.row(item).multiply(vectors.row(other)).tocsr()
        return [Terms("feature", [model.space.names[k] for k in both.indices], amount * both.data / both.data.sum())]


def _row(signal: ItemToItem, item: int, state: DatasetState) -> Floats:
    """The signal's weights from this item, as shares of the largest."""
    return _relative(padded(signal.matrix.applied(np.array([item]), np.ones(1)), len(state.catalog)), item, state)


def _relative(values: Floats, item: int, state: DatasetState) -> Floats:
    """As shares of the largest value of any other product. The anchor's own variants get 0."""
    values = values.clip(min=0)
    values[state.variants_of(np.array([item]))] = 0
    return values / max(float(values.max()), 1e-9)
