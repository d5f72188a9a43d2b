"""What goes into training, and what comes out of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple

from pydantic import ConfigDict, Field

from app.engine.arrays import NO_INDICES, Arrays, Floats, Ints
from app.engine.data.state import DatasetState
from app.engine.data.subsets import SAMPLED_ROWS
from app.errors import Conflict
from app.settings import Settings
from app.values import Strict

# For each row: itself, and its evidence with a matrix of that.
ROW_BYTES, EVIDENCE_BYTES = 30, 40


class CannotTrain(Conflict):
    """The data does not allow this model."""


class Size(NamedTuple):
    users: int
    items: int
    rows: int
    dated: bool
    # About how many words, tags and other values the attributes of all items hold, and those of all users.
    item_terms: float = 0
    user_terms: float = 0

    def sample_bytes(self, most_rows: int | None) -> float:
        """What a sample of the rows takes, with its evidence. If it is all of them, they need no copy."""
        if most_rows is None or self.rows <= most_rows:
            return EVIDENCE_BYTES * self.rows
        return (ROW_BYTES + EVIDENCE_BYTES) * most_rows + 40 * self.users


class Params(Strict):
    model_config = ConfigDict(strict=True, frozen=True)

    # The plain form of the method, which `"preset": "textbook"` asks for.
    textbook: ClassVar[dict[str, Any]] = {}

    def working_bytes(self, size: "Size") -> float:
        """An estimate of what training takes at its peak, besides the histories and their matrices."""
        return 0

    def history_bytes(self, size: "Size") -> float:
        """What the histories that it reads take as evidence and as a matrix."""
        return size.sample_bytes(None)

    def suit_cluster(self, settings: Settings) -> bool:
        return False

    def check(self, state: DatasetState) -> None:
        """Raises `Invalid` if the parameters name something that this dataset does not have."""


class SampledParams(Params):
    max_rows: Annotated[int, Field(ge=1000, le=10**12)] | None = SAMPLED_ROWS
    """A larger dataset is learned from a random sample of its users, with this many rows. Null is exact."""

    def rows_read(self, size: Size) -> int:
        return min(size.rows, self.max_rows or size.rows)

    def history_bytes(self, size: Size) -> float:
        return size.sample_bytes(self.max_rows)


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
    # The items whose rows were left out of the state since they are long gone, and the number of those rows.
    retired: Ints = field(default_factory=lambda: NO_INDICES)
    retired_rows: int = 0

    def __reduce__(self) -> tuple[Callable[[], "FitContext"], tuple[()]]:
        """A cluster's executors get it without the settings, which hold secrets, and report no progress."""
        sent = {name: value for name, value in vars(self).items() if name not in ("settings", "progress")}
        return partial(FitContext, **sent), ()


def require_history(state: DatasetState) -> None:
    if not state.item_stats.user_counts.any():
        raise CannotTrain("The dataset has no ratings or events yet. Import or send some.")
