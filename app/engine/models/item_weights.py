"""What models share that link items to items: score(i) = Σ weight(j) × link(j, i), over the history."""

from typing import Any

import numpy as np

from app.engine.arrays import Floats, Ints, unpacked
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import Fitted
from app.engine.models.calibrated import Calibrated
from app.engine.reasons import Explanation, Terms
from app.engine.solvers.weight_matrix import WeightMatrix


class ItemWeightModel(Calibrated):
    against_below = 0.0

    def __init__(self, params: Any, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.item_weights = unpacked("item_weights", fitted.arrays)
        self._matrix = WeightMatrix(self.item_weights)

    def weights(self, history: Evidence) -> Floats:
        return history.strength

    def is_quick(self, state: DatasetState) -> bool:
        return bool(self.item_weights.nnz <= 1000 * self.item_weights.shape[0])

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        history = query.evidence.within(self.item_weights.shape[0])
        scores = self._matrix.applied(history.item, self.weights(history))
        return np.where(scores != 0, scores, np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        history = query.evidence.within(self.item_weights.shape[0])
        amounts = self._matrix.between(history.item, items).T * self.weights(history)
        return [[Terms("item", history.item, row)] for row in amounts]
