"""A dataset's settings and counts."""

import asyncio
import math
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, cast

from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.engine.data.catalog import Catalog
from app.engine.data.filters import matching
from app.engine.data.policy import EventRule
from app.engine.data.statistics import Statistics, statistics_of
from app.engine.runtime.cache import DERIVED
from app.errors import Invalid, NotFound, Problem
from app.event_types import FREE_SLOT, type_key
from app.service.access.keys import Caller
from app.service.replies import require_attributes
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import attributes, datasets, interactions, purges
from app.store.datasets import MAX_EVENT_RULES, Dataset, DatasetSettings
from app.store.edit import editing
from app.values import DAY, MAX_NAMES, RATING, AttributeType, Id, iso

PURGE_SECONDS = 10
# There is room to take back every declaration and to make as many new ones.
Declarations = Annotated[dict[Id, AttributeType | None], Field(max_length=2 * MAX_NAMES)]


class SettingsBody(DatasetSettings):
    """A setting that is left out stays as it is."""

    item_attributes: Declarations = {}
    """Types for attributes of items. Stored values are converted. Null takes a declaration back."""
    user_attributes: Declarations = {}
    """Types for attributes of users."""


class Counts(TypedDict):
    users: int
    items: int
    ratings: int
    events: int


class ScaleReply(TypedDict):
    min: float
    max: float


class DatasetReply(TypedDict):
    name: str
    counts: Counts
    rating_scale: ScaleReply | None
    inferred_rating_scale: ScaleReply | None
    item_lifetime: str | float | None
    filter: str | None
    public_attributes: list[str] | None
    attribution_window: str | float
    product_attribute: str | None
    popularity_half_life_days: float | None
    event_types: dict[str, dict[str, Any]]
    item_attributes: dict[str, AttributeType]
    user_attributes: dict[str, AttributeType]
    created_at: str


def configure(connection: Connection, name: str, body: SettingsBody) -> None:
    with editing(connection, name, create=True) as edit:
        dataset = edit.dataset
        given = body.model_fields_set & DatasetSettings.model_fields.keys()
        changes = {field: getattr(body, field) for field in given}
        named = set(map(type_key, body.event_types))
        rules = {type_: rule for type_, rule in dataset.settings.event_types.items() if type_key(type_) not in named}
        changes["event_types"] = {
            type_: rule for type_, rule in (rules | body.event_types).items() if rule != EventRule()
        }
        if len(changes["event_types"]) > MAX_EVENT_RULES:
            raise Invalid(f"A dataset has rules for at most {MAX_EVENT_RULES:,} types of event. Send {{}} to drop one.")
        dataset.settings = dataset.settings.model_copy(update=changes)
        if "rating_scale" in given and body.rating_scale:
            interactions.check_scale(dataset, interactions.rating_extremes(connection, dataset))
        attributes.declare(edit, "items", body.item_attributes)
        attributes.declare(edit, "users", body.user_attributes)
        matching(dataset.settings.filter or "", Catalog(dataset.attribute_types["items"]), 0)
        if "product_attribute" in given and body.product_attribute is not None:
            _check_product_attribute(body.product_attribute, dataset.attribute_types["items"])
        edit.calls_for_retraining()


def _check_product_attribute(name: str, types: dict[str, AttributeType]) -> None:
    """It may be set ahead of the first items."""
    require_attributes([name] if types else [], types)
    if types.get(name) in ("tags", "vector"):
        raise Invalid(f"An item is a variant of one product, so {name!r}, of type {types[name]}, cannot name it.")


def describe(loaded: LoadedDataset) -> DatasetReply:
    dataset, state = loaded.dataset, loaded.state
    scale, types = state.policy.scale, dict.fromkeys([*dataset.event_types, *dataset.settings.event_types])
    inferred = state.has_ratings and dataset.settings.rating_scale is None
    reply: Any = {
        "name": dataset.name,
        "counts": state.counts,
        **dataset.settings.model_dump(),
        "inferred_rating_scale": {"min": scale.low, "max": scale.high} if inferred else None,
        "event_types": {
            name: state.policy.rule(name).model_dump() for name in types if name not in (RATING, FREE_SLOT)
        },
        "popularity_half_life_days": state.policy.half_life / DAY if math.isfinite(state.policy.half_life) else None,
        "item_attributes": dataset.attribute_types["items"],
        "user_attributes": dataset.attribute_types["users"],
        "created_at": iso(dataset.created_at),
    }
    return cast(DatasetReply, reply)


def statistics(loaded: LoadedDataset) -> Statistics:
    return DERIVED.get(loaded.state, "statistics", partial(statistics_of, loaded.state), lambda _: 200_000)


async def delete(service: Service, name: str) -> None:
    dataset = await service.write(_remove, name)
    service.dataset_cache.forget(name)
    await asyncio.to_thread(service.installation.files.remove, dataset.uid)
    await service.recorder.settled()
    # The deletion stands either way, and the server's watch goes on with a purge that has to wait.
    with suppress(Problem):
        await asyncio.to_thread(purges.purge, service.installation.database, PURGE_SECONDS)


def _remove(connection: Connection, name: str) -> Dataset:
    dataset = datasets.remove(connection, name)
    (purges.rewrite_users if dataset.users else purges.request)(connection)
    return dataset


def every(service: Service, caller: Caller) -> list[DatasetReply]:
    described = []
    for name in filter(caller.reaches, service.names()):
        with suppress(NotFound):
            described.append(describe(service.dataset_cache.get(name)))
    return described
