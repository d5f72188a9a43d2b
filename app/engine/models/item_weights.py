"""What models share that hold a weight for each pair of items: score(i) = Σ strength(j) × weight(j, i)."""

from typing import Any

import numpy as np

from app.engine.arrays import Floats, Ints, unpacked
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

    def strengths(self, query: Query) -> Floats:
        """How much each item of the query's evidence counts."""
        return query.evidence.strength

    def is_quick(self, state: DatasetState) -> bool:
        return bool(self.item_weights.nnz <= 1000 * self.item_weights.shape[0])

    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        scores = self._matrix.applied(query.evidence.item, self.strengths(query))
        return np.where(scores != 0, scores, np.nan)

    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        history = query.evidence.item
        return [[Terms("item", history, row)] for row in self._matrix.between(history, items).T * self.strengths(query)]
