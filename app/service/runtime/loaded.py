"""A dataset as this process holds it in memory."""

from collections.abc import Mapping
from dataclasses import dataclass

from app.engine.data.catalog import Item
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.registry import ALGORITHMS, AUTO
from app.errors import Conflict, NotFound, choices
from app.service.access.visibility import Visibility
from app.store import records
from app.store.database import Head
from app.store.datasets import Dataset
from app.store.models import ModelRow
from app.values import now


@dataclass(frozen=True)
class LoadedDataset:
    """One version of a dataset, with the models that serve it."""

    dataset: Dataset
    state: DatasetState
    rows: Mapping[str, ModelRow]
    models: Mapping[str, Model]
    # When each of the last day's erased users was erased, by the hash of their id. No token lasts longer.
    erasures: Mapping[str, int]
    read_number: int
    # Set for a request with a user token. A key sees everything.
    visibility: Visibility | None = None

    def covers(self, head: Head) -> bool:
        """Whether it holds every write up to `head`."""
        return self.dataset.write_id == head.write_id or self.read_number > head.read_number

    def row(self, name: str) -> ModelRow:
        if name not in self.rows:
            creating = (
                f'Create it with PUT /v1/datasets/{self.dataset.name}/models/{name} and {{"algorithm": "{name}"}}.'
            )
            raise NotFound(
                f"There is no model {name!r}. {creating if name in ALGORITHMS else choices(name, self.rows)}"
            )
        return self.rows[name]

    def model(self, name: str) -> Model:
        if name in self.models:
            return self.models[name]
        if reason := self.row(name).reason:
            raise Conflict(f"The model {name!r} could not be trained. {reason}")
        raise Conflict(
            f"The model {name!r} is not trained yet. GET /v1/datasets/{self.dataset.name}/models/{name} says what it "
            f"waits for. To train it now, POST /v1/datasets/{self.dataset.name}/train?wait=true."
        )

    def scorer(self, name: str) -> Model | None:
        """The model of this name. None for an `auto` that is not trained yet, for which popularity answers."""
        return self.models.get(name) if name == AUTO else self.model(name)

    def user(self, key: str) -> int:
        if (position := self.state.user_index.index.get(key)) is None:
            raise records.unknown("users", key)
        return position

    def item(self, key: str) -> Item:
        catalog = self.state.catalog
        if key not in catalog.index or (item := catalog.items[catalog.index[key]]).deleted:
            raise records.unknown("items", key)
        # To a token, a concealed item is one that does not exist.
        if self.visibility and catalog.revealed[item.position] > now():
            raise records.unknown("items", key)
        return item
