"""A dataset's settings and counts."""

import asyncio
import math
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Annotated, Any, cast

from pydantic import Field, model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.engine.data.catalog import Catalog
from app.engine.data.filters import matching
from app.engine.data.policy import EventRule
from app.engine.data.statistics import Statistics, statistics_of
from app.engine.runtime.cache import DERIVED
from app.errors import Invalid, NotFound, Problem
from app.event_types import FREE_SLOT, type_key
from app.service import echoes
from app.service.access.keys import Caller, Scope
from app.service.replies import require_attributes
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import attributes, deletions, interactions, purges
from app.store.datasets import MAX_EVENT_RULES, Dataset, DatasetSettings
from app.store.edit import Edit, editing
from app.values import DAY, MAX_NAMES, RATING, AttributeType, Id, iso

PURGE_SECONDS = 10
# There is room to take back every declaration and to make as many new ones.
Declarations = Annotated[dict[Id, AttributeType | None], Field(max_length=2 * MAX_NAMES)]


class DeclaredSettings(DatasetSettings):
    item_attributes: Declarations = {}
    """Types for attributes of items. Stored values are converted. Null takes a declaration back."""
    user_attributes: Declarations = {}
    """Types for attributes of users."""


class SettingsBody(DeclaredSettings):
    """A setting that is left out stays as it is. The body may also be a whole reply of `GET`."""

    @model_validator(mode="before")
    @classmethod
    def _from_reply(cls, given: Any) -> Any:
        if not echoes.is_echo(given):
            return given
        body, inferred = echoes.without_fields(given, _READ_ONLY), given["inferred"]
        for setting in body.keys() & attributes.SETTING.values():
            body[setting] = echoes.without_inferred(body[setting], inferred.get(setting))
        rules, defaults = body.get("event_types"), inferred.get("event_types")
        if isinstance(rules, dict) and isinstance(defaults, dict):
            body["event_types"] = {
                type_: echoes.without_inferred(rule, defaults.get(type_)) for type_, rule in rules.items()
            }
        return body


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
    inferred: dict[str, dict[str, Any]]
    """The rules and types above that nobody set. Sent back with this, they stay inferred."""


class Access(TypedDict):
    scope: Scope
    datasets: list[str] | None
    """The names that the key is limited to, or null if it reaches all."""


class Datasets(TypedDict):
    results: list[DatasetReply]
    access: Access


_READ_ONLY = DatasetReply.__annotations__.keys() - DeclaredSettings.model_fields.keys()


def configure(connection: Connection, name: str, body: SettingsBody) -> None:
    with editing(connection, name, create=True, data=False) as edit:
        change_settings(edit, body)


def change_settings(edit: Edit, body: DeclaredSettings, replacing: bool = False) -> None:
    """With `replacing`, what the body leaves out goes back to its default. If nothing changes, nothing is retrained."""
    dataset, old = edit.dataset, edit.dataset.settings
    old_types = deepcopy(dataset.attribute_types)
    changes = {
        field: getattr(body, field)
        for field in DatasetSettings.model_fields
        if replacing or field in body.model_fields_set
    }
    changes["event_types"] = _rules({} if replacing else old.event_types, body.event_types)
    dataset.settings = new = old.model_copy(update=changes)
    if new.rating_scale and new.rating_scale != old.rating_scale:
        interactions.check_scale(dataset, interactions.rating_extremes(edit.connection, dataset))
    if new.filter != old.filter:
        # The new filter is checked against the new types below.
        dataset.settings = new.model_copy(update={"filter": None})
    for side, declared in dataset.declared_attributes.items():
        taken_back = dict.fromkeys(declared if replacing else ())
        attributes.declare(edit, side, taken_back | getattr(body, attributes.SETTING[side]))
    dataset.settings = new
    matching(new.filter or "", Catalog(dataset.attribute_types["items"]), 0)
    if new.product_attribute not in (None, old.product_attribute):
        _check_product_attribute(new.product_attribute or "", dataset.attribute_types["items"])
    if (new, dataset.attribute_types) != (old, old_types) or not dataset.data_version:
        dataset.data_version = dataset.version
        edit.calls_for_retraining()


def _rules(stored: dict[str, EventRule], given: dict[str, EventRule]) -> dict[str, EventRule]:
    """A given rule takes the place of the one for any spelling of its type, unless it says the same."""
    current = {type_key(type_): rule for type_, rule in stored.items()}
    given = {type_: rule for type_, rule in given.items() if rule != current.get(type_key(type_), EventRule())}
    named = set(map(type_key, given))
    kept = {type_: rule for type_, rule in stored.items() if type_key(type_) not in named}
    rules = {type_: rule for type_, rule in (kept | given).items() if rule != EventRule()}
    if len(rules) > MAX_EVENT_RULES:
        raise Invalid(f"A dataset has rules for at most {MAX_EVENT_RULES:,} types of event. Send {{}} to drop one.")
    return rules


def _check_product_attribute(name: str, types: dict[str, AttributeType]) -> None:
    """Any name passes while the items have no attributes, so that it can be set before they are loaded."""
    require_attributes([name] if types else [], types)
    if types.get(name) in ("tags", "vector"):
        raise Invalid(f"An item is a variant of one product, so {name!r}, of type {types[name]}, cannot name it.")


def describe(loaded: LoadedDataset) -> DatasetReply:
    dataset, state = loaded.dataset, loaded.state
    scale, types = state.policy.scale, dict.fromkeys([*dataset.event_types, *dataset.settings.event_types])
    inferred = state.has_ratings and dataset.settings.rating_scale is None
    rules = {name: state.policy.rule(name).model_dump() for name in types if name not in (RATING, FREE_SLOT)}
    reply: Any = {
        "name": dataset.name,
        "counts": state.counts,
        **dataset.settings.model_dump(),
        "inferred_rating_scale": {"min": scale.low, "max": scale.high} if inferred else None,
        "event_types": rules,
        "popularity_half_life_days": state.policy.half_life / DAY if math.isfinite(state.policy.half_life) else None,
        "item_attributes": dataset.attribute_types["items"],
        "user_attributes": dataset.attribute_types["users"],
        "created_at": iso(dataset.created_at),
        "inferred": _inferred(dataset, rules),
    }
    return cast(DatasetReply, reply)


def _inferred(dataset: Dataset, rules: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    given = {
        type_key(type_): rule.model_dump(exclude_none=True) for type_, rule in dataset.settings.event_types.items()
    }
    inferred: dict[str, dict[str, Any]] = {
        "event_types": {
            type_: {part: value for part, value in rule.items() if part not in given.get(type_key(type_), ())}
            for type_, rule in rules.items()
        }
    }
    for side, types in dataset.attribute_types.items():
        declared = set(dataset.declared_attributes[side])
        inferred[attributes.SETTING[side]] = {name: type_ for name, type_ in types.items() if name not in declared}
    return inferred


def statistics(loaded: LoadedDataset) -> Statistics:
    return DERIVED.get(loaded.state, "statistics", partial(statistics_of, loaded.state), lambda _: 200_000)


async def delete(service: Service, name: str) -> None:
    dataset, database = await service.write(deletions.remove, name), service.installation.database
    service.dataset_cache.forget(name)
    await asyncio.to_thread(service.installation.files.remove, dataset.uid)
    await service.recorder.settled()
    # The deletion stands either way. The trainer goes on with rows that are left, and the watch with a purge.
    with suppress(Problem):
        await asyncio.to_thread(database.finish, deletions.hold_of(dataset).name)
        await asyncio.to_thread(purges.purge, database, PURGE_SECONDS)


def every(service: Service, caller: Caller) -> list[DatasetReply]:
    described = []
    for name in filter(caller.reaches, service.names()):
        with suppress(NotFound):
            described.append(describe(service.dataset_cache.get(name)))
    return described
