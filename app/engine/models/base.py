"""What every model does. A model is an immutable function from a subject to scores."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np
from pydantic import ConfigDict

from app.engine.arrays import Arrays, Floats, Ints, looked_up
from app.engine.cluster import Cluster
from app.engine.data.evidence import Evidence
from app.engine.data.subject import Subject
from app.engine.data.world import World
from app.engine.ranking.reasons import Explanation
from app.engine.similarity.likeness import Likeness
from app.errors import Conflict
from app.settings import Settings
from app.values import Side, Strict


class CannotTrain(Conflict):
    """The data does not allow this model."""


class Size(NamedTuple):
    users: int
    items: int
    rows: int
    dated: bool


class Params(Strict):
    model_config = ConfigDict(strict=True, frozen=True)

    # The plain form of the method, which `"preset": "textbook"` asks for.
    textbook: ClassVar[dict[str, Any]] = {}

    def working_bytes(self, size: "Size") -> float:
        """An estimate of what training takes at its peak, besides the histories and their matrices."""
        return 0

    def suit_cluster(self, settings: Settings) -> bool:
        return False

    def check(self, world: World) -> None:
        """Raises `Invalid` if the parameters name something that this dataset does not have."""


@dataclass(frozen=True)
class Fitted:
    """The whole outcome of training: plain arrays, and facts that JSON can hold."""

    arrays: Arrays = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    def including(self, name: str, part: "Fitted") -> "Fitted":
        arrays = {f"{name}.{key}": array for key, array in part.arrays.items()}
        return Fitted({**self.arrays, **arrays}, {**self.facts, name: part.facts})

    def part(self, name: str) -> "Fitted":
        arrays = {key.partition(".")[2]: array for key, array in self.arrays.items() if key.startswith(f"{name}.")}
        return Fitted(arrays, self.facts[name])


class GivenFactors(NamedTuple):
    """The positions of some items and users, and a row of factors for each."""

    items: Ints
    item_factors: Floats
    users: Ints
    user_factors: Floats


@dataclass(frozen=True)
class FitContext:
    """What training may draw on besides the data."""

    settings: Settings = field(default_factory=Settings.model_construct)
    # The last outcome under this model's name, for work that need not be done again.
    previous: Fitted | None = None
    # Factors that were computed elsewhere.
    given: GivenFactors | None = None
    progress: Callable[[float], None] = lambda _: None
    # Whether this only brings the model up to date, so that its last tuning may stand.
    routine: bool = False
    # Whether a server is waiting to be ready. A model that then leaves work undone sets the fact `provisional`.
    hurried: bool = False
    # Takes the heavy part of a fit whose parameters say that they `suit_cluster`.
    cluster: Cluster | None = None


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

    def is_quick(self, subject: Subject, world: World) -> bool:
        """Whether `score` takes a few milliseconds at most, so that it may run on the event loop."""
        return False

    @classmethod
    @abstractmethod
    def fit(cls, params: Any, world: World, context: FitContext) -> Fitted:
        """Raises `CannotTrain` if the data does not allow it."""

    @abstractmethod
    def score(self, subject: Subject, world: World) -> Floats | None:
        """Scores by item, NaN where there is no evidence, or None if there is none for any item."""

    @abstractmethod
    def explain(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        """For items that have a score: terms that add up to it."""

    def predict(self, subject: Subject, world: World, items: Ints) -> tuple[Floats, Floats]:
        """The scores and the ratings of these distinct items, NaN where there is no evidence."""
        return scores_of(self.score(subject, world), items), np.full(len(items), np.nan)

    def explain_ratings(self, subject: Subject, world: World, items: Ints) -> list[Explanation]:
        """For items that have a predicted rating: terms that add up to it, before any clipping."""
        return [[] for _ in items]


def is_modest(subject: Subject, world: World) -> bool:
    """For models whose work grows with the history and the catalog alone."""
    return len(subject.evidence.item) <= 2500 and len(world.catalog.items) <= 100_000


def scores_of(scores: Floats | None, items: Ints) -> Floats:
    return looked_up(np.zeros(0) if scores is None else scores, items, np.nan)


def require_history(world: World) -> None:
    if not world.tallies.audience.any():
        raise CannotTrain("The dataset has no ratings or events yet. Import or send some.")


class Profile(NamedTuple):
    names: Sequence[str]
    weights: Floats


@runtime_checkable
class ComparesUsers(Protocol):
    def like_user(self, subject: Subject, world: World) -> Likeness: ...


@runtime_checkable
class ComparesItems(Protocol):
    def like_item(self, item: int, world: World, whole: bool) -> Likeness:
        """With `whole`, every item is compared; without, the model may give just the neighbors that it keeps."""


@runtime_checkable
class HasProfiles(Protocol):
    def user_profile(self, subject: Subject, world: World) -> Profile: ...

    def item_profile(self, item: int, world: World) -> Profile: ...


@runtime_checkable
class HasLikeness(Protocol):
    def alike(self, world: World, these: Ints, those: Ints) -> Floats:
        """The cosines between two sets of items, 0 where one is unknown or negative."""


@runtime_checkable
class ScoresByFactors(Protocol):
    """Its scores are users × itemsᵀ, in single precision, and a positive one speaks for the item."""

    items: Floats

    def fold_in(self, evidence: Evidence) -> Floats: ...
