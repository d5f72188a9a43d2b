"""What goes into training, and what comes out of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from pydantic import ConfigDict

from app.engine.arrays import Arrays, Floats, Ints
from app.engine.cluster import Cluster
from app.engine.data.state import DatasetState
from app.errors import Conflict
from app.settings import Settings
from app.values import Strict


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

    def check(self, state: DatasetState) -> None:
        """Raises `Invalid` if the parameters name something that this dataset does not have."""


@dataclass(frozen=True)
class Fitted:
    """The whole outcome of training: plain arrays, and metadata that JSON can hold."""

    arrays: Arrays = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)

    def including(self, name: str, part: "Fitted") -> "Fitted":
        arrays = {f"{name}.{key}": array for key, array in part.arrays.items()}
        return Fitted({**self.arrays, **arrays}, {**self.metadata, name: part.metadata})

    def part(self, name: str) -> "Fitted":
        arrays = {key.partition(".")[2]: array for key, array in self.arrays.items() if key.startswith(f"{name}.")}
        return Fitted(arrays, self.metadata[name])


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
    # Whether a server is waiting to be ready. A model that then leaves work undone sets `provisional` in metadata.
    hurried: bool = False
    # Takes the heavy part of a fit whose parameters say that they `suit_cluster`.
    cluster: Cluster | None = None


def require_history(state: DatasetState) -> None:
    if not state.item_stats.user_counts.any():
        raise CannotTrain("The dataset has no ratings or events yet. Import or send some.")
