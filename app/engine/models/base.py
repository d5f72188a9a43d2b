"""What every model does. A model is an immutable function from a subject to scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np

from app.engine.arrays import Floats, Ints, looked_up
from app.engine.data.evidence import Evidence
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params
from app.engine.reasons import Explanation
from app.engine.similarity.similarities import Similarities
from app.values import Side


class Model(ABC):
    algorithm: ClassVar[str]
    Parameters: ClassVar[type[Params]]
    # A score under this is evidence against the item, which then ranks after items with no evidence at all.
    against_below = -np.inf

    def __init__(self, params: Any, fitted: Fitted) -> None:
        self.params, self.fitted = params, fitted

    @classmethod
    def variant(cls, params: Any) -> "type[Model]":
        """The class that serves these parameters."""
        return cls

    @property
    def chosen(self) -> dict[str, Any]:
        """The values that training settled on, for parameters that were left to it."""
        return {}

    @property
    def numbers_used(self) -> frozenset[tuple[Side, str]]:
        """The attributes whose size enters the scores."""
        return frozenset()

    @property
    def findings(self) -> dict[str, Any]:
        """What training learned that is worth showing."""
        return {}

    def is_quick(self, query: Query, state: DatasetState) -> bool:
        """Whether `score` takes a few milliseconds at most, so that it may run on the event loop."""
        return False

    @classmethod
    @abstractmethod
    def fit(cls, params: Any, state: DatasetState, context: FitContext) -> Fitted:
        """Raises `CannotTrain` if the data does not allow it."""

    @abstractmethod
    def score(self, query: Query, state: DatasetState) -> Floats | None:
        """Scores by item, NaN where there is no evidence, or None if there is none for any item."""

    @abstractmethod
    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        """For items that have a score: terms that add up to it."""

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        """The scores and the ratings of these distinct items, NaN where there is no evidence."""
        return scores_of(self.score(query, state), items), np.full(len(items), np.nan)

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        """For items that have a predicted rating: terms that add up to it, before any clipping."""
        return [[] for _ in items]


def is_modest(query: Query, state: DatasetState) -> bool:
    """For models whose work grows with the history and the catalog alone."""
    return len(query.evidence.item) <= 2500 and len(state.catalog.items) <= 100_000


def scores_of(scores: Floats | None, items: Ints) -> Floats:
    return looked_up(np.zeros(0) if scores is None else scores, items, np.nan)


class Profile(NamedTuple):
    names: Sequence[str]
    weights: Floats


@runtime_checkable
class ComparesUsers(Protocol):
    def similar_users(self, query: Query, state: DatasetState) -> Similarities: ...


@runtime_checkable
class ComparesItems(Protocol):
    def similar_items(self, item: int, state: DatasetState, whole: bool) -> Similarities:
        """With `whole`, every item is compared; without, the model may give just the neighbors that it keeps."""


@runtime_checkable
class HasProfiles(Protocol):
    def user_profile(self, query: Query, state: DatasetState) -> Profile: ...

    def item_profile(self, item: int, state: DatasetState) -> Profile: ...


@runtime_checkable
class HasCosines(Protocol):
    def cosines(self, state: DatasetState, these: Ints, those: Ints) -> Floats:
        """The cosines between two sets of items, 0 where one is unknown or negative."""


@runtime_checkable
class ScoresByFactors(Protocol):
    """Its scores are users × itemsᵀ, in single precision, and a positive one speaks for the item."""

    items: Floats

    def fold_in(self, evidence: Evidence) -> Floats: ...
