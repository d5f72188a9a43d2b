"""EASE (Steck, 2019): a ridge regression of each item on all the others, in closed form."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from app.engine.arrays import Sparse, packed
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params, Size, require_history
from app.engine.models.item_weights import ItemWeightModel
from app.engine.solvers.regression import Gram

Exponent = Annotated[float, Field(ge=0, le=1)]


class EaseParams(Params):
    regularization: Annotated[float, Field(gt=0, le=1e9)] | None = None
    """λ. The default is seven times the length of the mean history."""
    popularity_penalty: Exponent = 0.5
    """An item's λ is multiplied by (its users / the mean item's) to this power."""
    user_damping: Exponent = 0.5
    """A user with n items weighs n to the minus this power."""
    k: Annotated[int, Field(ge=1, le=30_000)] | None = 500
    """The weights kept for each item, largest first. Null keeps all."""
    max_items: Annotated[int, Field(ge=2, le=30_000)] = 6000
    """Only this many items take part, those with the most users. Training takes 12 × max_items² bytes."""

    textbook: ClassVar[dict[str, Any]] = {"regularization": 500, "popularity_penalty": 0, "user_damping": 0, "k": None}

    def working_bytes(self, size: Size) -> float:
        items = min(size.items, self.max_items)
        return 12 * items**2 + 32 * items * min(self.k or items, items)


def usual_regularization(matrix: Sparse) -> float:
    return 7 * max(int(matrix.nnz), 1) / max(int(np.count_nonzero(np.diff(matrix.indptr))), 1)


class Ease(ItemWeightModel):
    algorithm = "ease"
    Parameters = EaseParams

    @classmethod
    def fit_scores(cls, params: EaseParams, state: DatasetState, context: FitContext) -> Fitted:
        require_history(state)
        matrix = state.matrix("evidence")
        regularization = params.regularization or usual_regularization(matrix)
        item_weights = Gram(matrix, params.max_items, params.user_damping).ease(
            regularization, params.popularity_penalty, params.k
        )
        return Fitted(packed("item_weights", item_weights), {"regularization": regularization})

    @property
    def chosen(self) -> dict[str, Any]:
        return {"regularization": self.fitted.metadata["regularization"]}
