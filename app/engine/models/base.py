"""What every model does. A model is immutable: it is trained once, and then applied to any number of queries."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np

from app.engine.arrays import Floats, Ints, looked_up
from app.engine.data.item_stats import TrendKey
from app.engine.data.leaders import Ranking
from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.fitting import FitContext, Fitted, Params
from app.engine.reasons import Explanation, Kind
from app.engine.scoring import ExhaustiveScorer, RankingScorer, Scorer
from app.engine.shortlists import Wanted
from app.engine.similarity.similarities import Similarities
from app.values import Side


class Model(ABC):
    algorithm: ClassVar[str]
    Parameters: ClassVar[type[Params]]
    # Models that are asked in turn, before popularity, for a list that this one leaves short.
    fallbacks: Sequence["Model"] = ()
    # Whether its lists are of what the user has had, so that leaving those out would make no sense.
    lists_seen_items: ClassVar[bool] = False
    # Whether the cost of a list grows with the catalog.
    reads_every_item: ClassVar[bool] = False
    # False for a model that reads the live state alone, and so has no files.
    needs_training: ClassVar[bool] = True
    # For a model that lists only items of one kind, what it says when it has none. Popular items never fill its lists.
    lacking: ClassVar[str | None] = None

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

    def trend_keys(self, state: DatasetState) -> Sequence[TrendKey]:
        """The live trends that its lists read."""
        return ()

    def is_quick(self, state: DatasetState) -> bool:
        """Whether a list for a history of ordinary length takes a few milliseconds at most."""
        return False

    @classmethod
    @abstractmethod
    def fit(cls, params: Any, state: DatasetState, context: FitContext) -> Fitted:
        """Raises `CannotTrain` if the data does not allow it."""

    @abstractmethod
    def scorer(self, query: Query, state: DatasetState) -> Scorer | None:
        """None if the model has no evidence for any item."""

    def scorers(self, queries: Sequence[Query], state: DatasetState, wanted: Wanted) -> Iterator[Scorer | None]:
        """One for each query, in order. A model that is quicker on many at once overrides this."""
        return (self.scorer(query, state) for query in queries)

    def predict(self, query: Query, state: DatasetState, items: Ints) -> tuple[Floats, Floats]:
        """The scores and the ratings of these distinct items, NaN where there is no evidence."""
        scorer, unknown = self.scorer(query, state), np.full(len(items), np.nan)
        return scorer.score(items) if scorer else unknown, unknown

    def explain_ratings(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        """For items that have a predicted rating: terms that add up to it, before any clipping."""
        return [[] for _ in items]


class ExhaustiveModel(Model):
    """A model that scores the whole catalog, as the textbook methods do."""

    # A score under this is evidence against the item.
    against_below = -np.inf
    reads_every_item = True

    @abstractmethod
    def score_all(self, query: Query, state: DatasetState) -> Floats | None:
        """Scores by item, NaN where there is no evidence, or None if there is none for any item."""

    @abstractmethod
    def explain(self, query: Query, state: DatasetState, items: Ints) -> list[Explanation]:
        """For items that have a score: terms that add up to it."""

    def scorer(self, query: Query, state: DatasetState) -> Scorer | None:
        if (scores := self.score_all(query, state)) is None:
            return None
        return ExhaustiveScorer(scores, partial(self.explain, query, state), self.against_below)


class RankingModel(Model):
    """A model whose scores are the same for everyone. It reads the live state, so there is nothing to train."""

    needs_training = False
    # The kind and the name of the one reason that it gives.
    reason: ClassVar[tuple[Kind, str | None]]

    @classmethod
    def fit(cls, params: Any, state: DatasetState, context: FitContext) -> Fitted:
        return Fitted()

    @abstractmethod
    def ranking(self, state: DatasetState) -> Ranking: ...

    def scorer(self, query: Query, state: DatasetState) -> Scorer:
        return RankingScorer(self.ranking(state), *self.reason)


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
