"""What follows what: the latest items of a history vote for those that came after them in other histories."""

from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from app.engine.arrays import Floats, packed
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params, Size, require_history
from app.engine.models.item_weights import ItemWeightModel
from app.engine.solvers.item_weights import Sequences

Steps = Annotated[float, Field(ge=0.01, le=1e6)]


class SequenceParams(Params):
    window: Annotated[int, Field(ge=1, le=200)] = 30
    """How many steps later an item still counts as following."""
    window_half_life: Steps = 10
    """A pair counts half as much for each such number of steps between the two."""
    history_half_life: Steps = 5
    """An item of the history counts half as much for each such number of later ones."""
    backward: Annotated[float, Field(ge=0, le=1)] = 0.25
    """The weight of pairs in the reverse order."""
    k: Annotated[int, Field(ge=1, le=10_000)] = 200
    """The weights kept for each item."""

    textbook: ClassVar[dict[str, Any]] = {"window": 1, "history_half_life": 0.01, "backward": 0}

    def working_bytes(self, size: Size) -> float:
        return 32 * min(size.items * min(self.k, size.items), 2 * self.window * size.rows)


class SequenceModel(ItemWeightModel):
    algorithm = "sequence"
    Parameters = SequenceParams
    params: SequenceParams

    @classmethod
    def fit_scores(cls, params: SequenceParams, state: DatasetState, context: FitContext) -> Fitted:
        require_history(state)
        liked = state.evidence.where(state.evidence.strength > 0)
        item_weights = Sequences(liked.indptr, liked.item, len(state.catalog)).weights(
            params.window, params.window_half_life, (1, params.backward), params.k
        )
        return Fitted(packed("item_weights", item_weights))

    def strengths(self, query: Query) -> Floats:
        history = query.evidence.strength
        weights: Floats = history * np.exp2(-np.arange(len(history))[::-1] / self.params.history_half_life)
        return weights
