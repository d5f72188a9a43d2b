"""Which items come after, before and right beside each other in histories."""

from typing import ClassVar

from app.engine.arrays import Sparse
from app.engine.signals.base import TrainingData
from app.engine.signals.item_to_item import ItemToItem


class _Transitions(ItemToItem):
    # The window and the half-life in steps, the weights of coming after and before, and the weights kept for each item.
    plan: ClassVar[tuple[int, float, tuple[float, float], int]]

    @classmethod
    def item_weights(cls, data: TrainingData) -> Sparse | None:
        return data.sequences.weights(*cls.plan, data.budget) if data.is_dated else None


class Follows(_Transitions):
    name, plan = "follows", (80, 20, (1, 0), 300)
    weightings = {"all": 0.2, "favorites": 0.2, "last-1": 0.2, "last-5": 0.7, "last-20": 0.4, "this-visit": 0.2}
    votes = {"last-5": 0.7, "last-20": 0.4}


class Precedes(_Transitions):
    name, plan = "precedes", (40, 12, (0, 1), 150)
    weightings = {"all": 0.1, "last-1": 0.1, "last-5": 0.1}


class Adjacent(_Transitions):
    name, plan = "adjacent", (6, 2, (1, 0.5), 120)
    weightings = {"all": 0.1, "last-1": 0.3, "last-5": 0.2, "cart": 0.5}
    votes = {"last-1": 0.5, "last-5": 0.3, "cart": 0.5}
