"""Bought together: items vote for those that share orders with them."""

from typing import Annotated

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, packed
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size
from app.engine.models.item_weights import ItemWeightModel
from app.engine.solvers.item_weights import basket_matrix, cosine_weights

# Beside a cart, all that the customer had before counts as this share of it.
PAST_SHARE = 0.25


class TogetherParams(Params):
    k: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The weights kept for each item."""

    def working_bytes(self, size: Size) -> float:
        return 24 * size.items * min(self.k, size.items)


class Together(ItemWeightModel):
    algorithm = "together"
    Parameters = TogetherParams

    @classmethod
    def fit_scores(cls, params: TogetherParams, state: DatasetState, context: FitContext) -> Fitted:
        if not (baskets := basket_matrix(state)).nnz:
            raise CannotTrain("No order has two items. Send events with an `order`, or import order lines.")
        return Fitted(packed("item_weights", cosine_weights(baskets, params.k)))

    def strengths(self, query: Query) -> Floats:
        strength, size = query.evidence.strength, query.cart_size
        past, cart = strength[: len(strength) - size], strength[len(strength) - size :]
        if not (allowed := PAST_SHARE * cart.clip(min=0).sum()):
            return strength
        return np.append(past * allowed / max(np.abs(past).sum(), allowed), cart)
