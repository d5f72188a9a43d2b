"""A dataset's own row: its settings, its counters and its version."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, model_validator
from sqlalchemy import Connection, bindparam, insert, select, update

from app.engine.data.policy import EventRule, Scale
from app.errors import NotFound
from app.event_types import EventType
from app.store import tables
from app.values import RATING, AttributeType, Duration, Id, Number, Side, Strict, now

MAX_EVENT_RULES = 1000


class RatingScale(Strict):
    min: Number
    max: Number

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min >= self.max:
            raise ValueError("min must be less than max")
        return self


class DatasetSettings(Strict):
    rating_scale: RatingScale | None = None
    """Ratings outside it are refused. With none declared, any rating is taken and the scale is inferred."""
    event_types: Annotated[dict[EventType, EventRule], Field(max_length=MAX_EVENT_RULES)] = {}
    """What each type of event means, where that differs from the default for its name. `{}` restores the default."""
    item_lifetime: Duration | None = None
    """How long an item is listed, from its `available_from` or else its creation, such as "2d"."""
    filter: str | None = None
    """A filter that every listed item must pass."""
    public_attributes: Annotated[list[Id], Field(max_length=2000)] | None = None
    """The attributes of items, besides the title, that user tokens may read and filter on."""
    attribution_window: Duration = "7d"
    """An event with no `list_id` is credited to the latest list that showed the user its item within this time."""
    product_attribute: Id | None = None
    """The attribute whose value the variants of one product share. A list then has one variant of each product."""

    @property
    def scale(self) -> Scale | None:
        return None if self.rating_scale is None else Scale(self.rating_scale.min, self.rating_scale.max)


@dataclass
class Dataset:
    """See `tables.datasets`."""

    id: int
    name: str
    uid: str = field(default_factory=lambda: secrets.token_hex(8))
    settings: DatasetSettings = field(default_factory=DatasetSettings)
    attribute_types: dict[Side, dict[str, AttributeType]] = field(default_factory=lambda: {"items": {}, "users": {}})
    event_types: list[str] = field(default_factory=lambda: [RATING])
    scenarios: dict[str, dict[str, Any]] = field(default_factory=dict)
    created_at: int = field(default_factory=now)
    version: int = 0
    data_version: int = 0
    users: int = 0
    items: int = 0
    arrivals: int = 0
    last_arrival_time: int = 0
    row_edits: int = 0
    item_edits: int = 0
    bulk_version: int = 0
    bulk_at: int = 0
    snapshot: str | None = None
    snapshot_version: int = 0
    last_training: dict[str, Any] | None = None
    write_id: int = 0
    erasures: int = 0
    bulk_since: int = 0
    is_demo: bool = False
    declared_attributes: dict[Side, list[str]] = field(default_factory=lambda: {"items": [], "users": []})
    experiments: dict[str, dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def running_experiments(self) -> dict[str, dict[str, Any]]:
        """By the name of their scenario."""
        return {each["scenario"]: each for each in self.experiments.values() if each["finished_at"] is None}

    def stored_options(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields the options of each scenario and of each variant that is being tried, with where they are set."""
        for name, options in self.scenarios.items():
            yield f"the scenario {name!r}", options
        for name, experiment in self.experiments.items():
            for options in experiment["variants"].values() if experiment["finished_at"] is None else ():
                yield f"the experiment {name!r}", options

    def columns(self) -> dict[str, Any]:
        columns = {part.name: getattr(self, part.name) for part in fields(self) if part.name != "id"}
        return columns | {"settings": self.settings.model_dump(exclude_defaults=True)}


_BY_NAME = select(tables.datasets).where(tables.datasets.c.name == bindparam("name"))
_SAVE = update(tables.datasets).where(tables.datasets.c.id == bindparam("own_id"))


def _dataset(row: Any) -> Dataset:
    columns: dict[str, Any] = dict(zip(row._fields, row, strict=True))
    columns["settings"] = DatasetSettings.model_validate(columns["settings"])
    return Dataset(**columns)


def missing(name: str) -> NotFound:
    return NotFound(f"There is no dataset {name!r}. Import a file or send a rating to create it.")


def find(connection: Connection, name: str) -> Dataset | None:
    row = connection.execute(_BY_NAME, {"name": name}).first()
    return None if row is None else _dataset(row)


def get(connection: Connection, name: str) -> Dataset:
    if (dataset := find(connection, name)) is None:
        raise missing(name)
    return dataset


def every(connection: Connection) -> list[Dataset]:
    # Sorted here, since each database has its own order for text.
    return sorted(map(_dataset, connection.execute(select(tables.datasets))), key=lambda dataset: dataset.name)


def versions(connection: Connection) -> list[tuple[str, str, int]]:
    """The uid, the name and the version of each dataset."""
    return list(map(tuple, connection.execute(select(*tables.datasets.c["uid", "name", "version"]))))


_LAST_WRITES = select(tables.datasets.c.name, tables.datasets.c.write_id)


def last_writes(connection: Connection) -> dict[str, int]:
    """Each dataset's `write_id`, by name. Any change to a dataset changes it."""
    return dict(map(tuple, connection.execute(_LAST_WRITES).all()))


def create(connection: Connection, name: str) -> Dataset:
    dataset = Dataset(0, name)
    dataset.id = connection.execute(
        insert(tables.datasets).returning(tables.datasets.c.id), dataset.columns()
    ).scalar_one()
    return dataset


def save(connection: Connection, dataset: Dataset) -> None:
    connection.execute(_SAVE, {"own_id": dataset.id, **dataset.columns()})
