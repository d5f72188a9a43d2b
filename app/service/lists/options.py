"""The options that shape any list of items, on their way to the one ranking step."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from app.engine.arrays import NO_INDICES, Ints
from app.engine.data.catalog import MARK_BYTES
from app.engine.data.columns import column
from app.engine.data.filters import matching
from app.engine.data.marks import items_marked
from app.engine.models.base import HasCosines
from app.engine.models.content import Content
from app.engine.pipeline import RankingOptions
from app.engine.rerank.boosts import Boost
from app.engine.rerank.diversity import Cosines
from app.engine.rerank.ranked import ScoredItem
from app.errors import Invalid, NotFound, choices, in_words
from app.service.lists.built_in import BUILT_IN_SCENARIOS
from app.service.replies import MAX_N, Count, WithFields, known_items
from app.service.runtime.loaded import LoadedDataset
from app.values import MAX_COMMAS, Id, Number, OrText, Strict, now

MAX_CAPS = 10
Items = Annotated[list[Id], Field(max_length=10_000)]


def _caps(value: object) -> object:
    """In a query, `brand:2,genres:3`."""
    if not isinstance(value, str):
        return value
    if value.count(",") > MAX_COMMAS:
        raise ValueError(f"at most {MAX_CAPS} attributes can have a limit")
    if not all(":" in part for part in value.split(",")):
        raise ValueError("each attribute needs its limit, as in brand:2,genres:3")
    return {
        name: int(limit) if limit.isdecimal() and len(limit) < 9 else limit
        for name, _, limit in (part.rpartition(":") for part in value.split(","))
    }


Caps = Annotated[
    dict[str, Annotated[int, Field(ge=1, le=MAX_N)]],
    Field(max_length=MAX_CAPS),
    BeforeValidator(_caps),
    OrText("As in a query."),
]


class BoostRule(Strict):
    filter: str
    factor: Annotated[Number, Field(ge=0, le=1e6)] = 1
    """A score s becomes s + (factor − 1) × |s|."""
    add: Number = 0

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not {"factor", "add"} & self.model_fields_set:
            raise ValueError("give a factor, or an amount to add")
        return self


Boosts = Annotated[list[BoostRule], Field(max_length=20)]


class Shape(WithFields):
    n: Count = 10
    filter: str = ""
    """Such as `genres = "Comedy" AND year >= 1990`."""
    exclude: Items = []
    """Items to leave out."""
    pin: Annotated[list[Id], Field(max_length=MAX_N)] = []
    """Items to put first, in this order, where they are eligible."""
    diversity: Annotated[float, Field(ge=0, le=1)] = 0
    """From 0, for the best scores, to 1, for the most varied list."""
    max_per: Caps = {}
    """At most so many items for each value of an attribute. In a query: `brand:2,genres:3`."""


class Continued(Strict):
    scenario: str | None = None
    """A built-in or stored set of options, such as `home` or `similar`. Those given here go on top."""
    cursor: str = ""
    """The `next_cursor` of the page before."""
    preview: bool = False
    """Keep this list out of the log, and so out of reports and experiments. No variant applies to it."""


T = TypeVar("T", bound=Strict)


def with_scenario(
    loaded: LoadedDataset, name: str | None, options: T, variant: str = "", ignoring: tuple[str, ...] = ()
) -> T:
    """The scenario's filter, exclusions, caps and boosts hold as well as the request's. Otherwise the request wins."""
    if name is None:
        return options
    stored, given = scenario(loaded, name, variant), options.model_dump(exclude_unset=True)
    merged = {
        key: value for key, value in stored.items() if key in type(options).model_fields and key not in ignoring
    } | given
    for key in {"exclude", "boosts", "max_per", "filter"} & stored.keys() & given.keys():
        if key == "max_per":
            merged[key] = given[key] | {k: min(cap, given[key].get(k, cap)) for k, cap in stored[key].items()}
        elif key != "filter":
            merged[key] = stored[key] + given[key]
        elif stored[key].strip():
            # Parsed alone first, so that `a = 1) OR (b = 2` cannot get round the scenario's.
            matching(given[key], loaded.state.catalog, 0)
            merged[key] = f"({stored[key]}) AND ({given[key]})" if given[key].strip() else stored[key]
    try:
        return type(options).model_validate(merged)
    except ValidationError as error:
        raise Invalid(f"Together with the scenario {name!r}: {in_words(error, 'option')}") from None


def scenarios_of(loaded: LoadedDataset) -> dict[str, dict[str, Any]]:
    return BUILT_IN_SCENARIOS | loaded.dataset.scenarios


def scenario(loaded: LoadedDataset, name: str, variant: str = "") -> dict[str, Any]:
    """Its options, under those of a variant of the experiment that is running on it."""
    if name not in (known := scenarios_of(loaded)):
        raise NotFound(f"There is no scenario {name!r}. {choices(name, known)}")
    return known[name] | loaded.dataset.running_experiments[name]["variants"][variant] if variant else known[name]


def _served(cursor: str) -> bytes:
    """A cursor is short hashes of the ids served so far, so it holds on any worker and across retraining."""
    with suppress(ValueError):
        marks = base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True)
        if len(marks) % MARK_BYTES == 0 and len(marks) < MAX_N * MARK_BYTES:
            return marks
    raise Invalid("The cursor is not one that this service gave. Pass `next_cursor` on unchanged.")


def served_before(cursor: str) -> int:
    return len(_served(cursor)) // MARK_BYTES if cursor else 0


def next_page(loaded: LoadedDataset, cursor: str, entries: list[ScoredItem], more: bool) -> dict[str, str]:
    marks = loaded.state.catalog.marks.take([entry.item for entry in entries]).tobytes() if entries else b""
    marks = _served(cursor) + marks if cursor else marks
    has_next = more and len(marks) < MAX_N * MARK_BYTES
    return {"next_cursor": base64.urlsafe_b64encode(marks).decode().rstrip("=")} if has_next else {}


def _cosines(loaded: LoadedDataset) -> Cosines | None:
    """By attributes where there are any, and otherwise by audience."""
    for name in ("content", "svd"):
        if isinstance(model := loaded.models.get(name), HasCosines):
            return partial(model.cosines, loaded.state)
    return None


def has_quick_cosines(loaded: LoadedDataset, n: int) -> bool:
    """Whether comparing the candidates of a list of this length takes under a millisecond."""
    content = loaded.models.get("content")
    return n <= 20 and (
        not isinstance(content, Content)
        or (content.has_vectors(loaded.state.catalog) and content.params.text == "tfidf")
    )


def ranking_options(
    loaded: LoadedDataset,
    shape: Shape,
    cursor: str,
    excluded: Ints,
    boosts: Sequence[BoostRule] = (),
    explore: float = 0,
) -> RankingOptions:
    state, moment, catalog = loaded.state, now(), loaded.state.catalog
    if shape.exclude:
        excluded = np.concatenate([excluded, known_items(state, shape.exclude)])
    if cursor:
        excluded = np.concatenate([excluded, items_marked(catalog, _served(cursor))])
    for name in shape.max_per:
        column(catalog, name)
    return RankingOptions(
        shape.n,
        moment,
        excluded,
        None,
        matching(shape.filter, catalog, moment) if shape.filter else None,
        [Boost(rule.filter, matching(rule.filter, catalog, moment), rule.factor, rule.add) for rule in boosts],
        known_items(state, shape.pin) if shape.pin else NO_INDICES,
        shape.max_per,
        shape.diversity,
        _cosines(loaded) if shape.diversity or explore else None,
        explore=explore,
    )
