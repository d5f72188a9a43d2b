"""Bought together: items vote for those that share orders with them."""

from typing import Annotated

from pydantic import Field

from app.engine.arrays import packed
from app.engine.data.state import DatasetState
from app.engine.fitting import CannotTrain, FitContext, Fitted, Params, Size
from app.engine.models.item_weights import ItemWeightModel
from app.engine.solvers.item_weights import basket_matrix, cosine_weights


class TogetherParams(Params):
    k: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The links kept for each item."""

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
