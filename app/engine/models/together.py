"""Bought together: items vote for those that share orders with them."""

from typing import Annotated

from pydantic import Field

from app.engine.arrays import packed
from app.engine.data.world import World
from app.engine.models.base import CannotTrain, FitContext, Fitted, Params, Size
from app.engine.models.linked import Linked
from app.engine.solvers.links import basket_matrix, cosine_links


class TogetherParams(Params):
    k: Annotated[int, Field(ge=1, le=10_000)] = 100
    """The links kept for each item."""

    def working_bytes(self, size: Size) -> float:
        return 24 * size.items * min(self.k, size.items)


class Together(Linked):
    algorithm = "together"
    Parameters = TogetherParams

    @classmethod
    def fit_scores(cls, params: TogetherParams, world: World, context: FitContext) -> Fitted:
        if not (baskets := basket_matrix(world)).nnz:
            raise CannotTrain("No order has two items. Send events with an `order`, or import order lines.")
        return Fitted(packed("links", cosine_links(baskets, params.k)))
