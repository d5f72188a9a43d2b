"""What models share that link items to items: score(i) = Σ weight(j) × link(j, i), over the history."""

from typing import Any

import numpy as np

from app.engine.arrays import Floats, Ints, unpacked
from app.engine.data.evidence import Evidence
from app.engine.data.subject import Subject
from app.engine.data.world import World
from app.engine.models.base import Fitted, is_modest
from app.engine.models.calibrated import Calibrated
from app.engine.ranking.reasons import Explanation, Terms
from app.engine.solvers.link_matrix import LinkMatrix


class Linked(Calibrated):
    against_below = 0.0

    def __init__(self, params: Any, fitted: Fitted) -> None:
        super().__init__(params, fitted)
        self.links = unpacked("links", fitted.arrays)
        self._matrix = LinkMatrix(self.links)

    def weights(self, history: Evidence) -> Floats:
        return history.strength

    def is_quick(self, subject: Subject, world: World) -> bool:
        return is_modest(subject, world) and self.links.nnz <= 1000 * self.links.shape[0]

    def score(self, subject: Subject, world: World) -> Floats | None:
        history = subject.evidence.within(self.links.shape[0])
        scores = self._matrix.applied(history.item, self.weights(history))
        return np.where(scores != 0, scores, np.nan)

    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        history = subject.evidence.within(self.links.shape[0])
        amounts = self._matrix.between(history.item, items).T * self.weights(history)
        return [[Terms("item", history.item, row)] for row in amounts]
