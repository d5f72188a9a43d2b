"""The parts that replies share, and the step from indices back to users' own ids."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import Annotated, Any, Generic, Literal, NotRequired, TypeVar

import numpy as np
from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from app.engine.arrays import Ints, Mask
from app.engine.data.state import DatasetState
from app.engine.reasons import Explanation, Kind, Reason, causes, summarised
from app.errors import Invalid, choices
from app.service.runtime.loaded import LoadedDataset
from app.values import MAX_NAMES, Attributes, OrText, Side, Strict, now, split_at_commas

T = TypeVar("T")
MAX_N = 1000
MAX_CAUSES = 3
MAX_FIELD_VALUES = 5_000_000
Count = Annotated[int, Field(ge=1, le=MAX_N)]
Cursor = Annotated[int, Field(ge=0, lt=2**31, description="The `next_cursor` of the page before.")]


class WithFields(Strict):
    fields: Annotated[list[str], Field(max_length=MAX_NAMES), BeforeValidator(split_at_commas), OrText()] = []
    """Attributes to add to each result, separated by commas."""


class Listing(TypedDict, Generic[T]):
    results: list[T]
    next_cursor: NotRequired[str]


class Details(TypedDict):
    title: NotRequired[str]
    attributes: NotRequired[Attributes]


class Ranked(Details):
    id: str
    score: float


class ReasonReply(TypedDict):
    kind: Kind
    id: str | None
    title: NotRequired[str]
    contribution: float
    # For a neighbor's part in a predicted rating, which is its weight × its deviation.
    similarity: NotRequired[float]
    weight: NotRequired[float]
    rating: NotRequired[float]
    deviation: NotRequired[float]


class Cause(TypedDict):
    kind: Literal["item", "feature"]
    id: str
    title: str


def page(results: list[Any], n: int, following: int) -> Listing[Any]:
    return {"results": results[:n], "next_cursor": str(following)} if len(results) > n else {"results": results}


def titled(attributes: Attributes) -> dict[str, Any]:
    return {"title": str(attributes["title"])} if "title" in attributes else {}


def feature_title(feature: str, attributes: Collection[str]) -> str | None:
    """`Comedy` for `genres=Comedy`, and `heist` for `overview:heist`. None if it is no value of these attributes."""
    prefixes = sorted((name + mark for name in attributes for mark in "=:"), key=len, reverse=True)
    titles = [
        part if part in attributes else next((part[len(p) :] for p in prefixes if part.startswith(p)), "")
        for part in feature.split(" & ")
    ]
    return " & ".join(titles) if all(titles) else None


def require_attributes(names: Iterable[str], known: Iterable[str]) -> None:
    for name in names:
        if name not in known:
            raise Invalid(f"There is no attribute {name!r}. {choices(name, known)}")


def require_room_for_fields(results: int, fields: Sequence[str]) -> None:
    """For a reply that can name one item many times, and so outgrow the catalog."""
    if results * len(fields) > MAX_FIELD_VALUES:
        raise Invalid(
            f"{results:,} results with {len(fields):,} fields each are over the limit of {MAX_FIELD_VALUES:,} "
            "attribute values in one reply. Ask for fewer results or fields."
        )


def known_items(state: DatasetState, keys: Iterable[str]) -> Ints:
    index = state.catalog.index
    return np.array([index[key] for key in keys if key in index], np.int32)


class ResultFormatter:
    """Turns positions into results with ids, titles and the attributes in `fields`, as far as the caller may see."""

    def __init__(self, loaded: LoadedDataset, fields: Sequence[str] = (), side: Side = "items") -> None:
        self._state, self._fields, self._visibility = loaded.state, fields, loaded.visibility
        require_attributes(fields, (self._state.catalog if side == "items" else self._state.user_index).types)
        self._shown = [f for f in fields if f in self._visibility.public_attributes] if self._visibility else fields

    def _chosen(self, attributes: Attributes) -> dict[str, Any]:
        return {"attributes": {f: attributes[f] for f in self._shown if f in attributes}} if self._fields else {}

    def item(self, position: int, label: str = "id", **values: Any) -> Any:
        item = self._state.catalog.items[position]
        return {label: item.key, **titled(item.attributes), **values, **self._chosen(item.attributes)}

    def listed(self, entries: list[tuple[int, float, str]]) -> list[Any]:
        """As `item` for each position, score and source, in a third of the time."""
        items, results = self._state.catalog.items, []
        for position, score, source in entries:
            key, attributes = items[position][1:3]
            if "title" in attributes:
                result = {"id": key, "title": str(attributes["title"]), "score": score, "source": source}
            else:
                result = {"id": key, "score": score, "source": source}
            results.append(result | self._chosen(attributes) if self._fields else result)
        return results

    def user(self, position: int, **values: Any) -> Any:
        user = self._state.user_index.users[position]
        return {"id": user.key, **values, **self._chosen(user.attributes)}

    def reasons(self, explanation: Explanation, total: float) -> list[ReasonReply]:
        """The reasons that the caller may see, largest first. With `rest`, which is last, they add up to `total`."""
        state, replies = self._state, []
        # What an anonymous basket contributes is left to `rest`.
        nameable = [
            terms._replace(amounts=terms.amounts * state.user_index.named[terms.ids])
            if terms.kind == "neighbor"
            else terms
            for terms in explanation
        ]
        for kind, id_, contribution, details in summarised(nameable, total):
            reply: Any = {"kind": kind, "id": id_}
            if isinstance(id_, int) and kind == "item":
                reply |= {"id": state.catalog.items[id_].key, **titled(state.catalog.items[id_].attributes)}
            elif isinstance(id_, int):
                reply["id"] = state.user_index.users[id_].key
            replies.append(reply | {"contribution": contribution, **details})
        if self._visibility is None:
            return replies
        shown: list[ReasonReply] = [each for each in replies if self._visibility.shows_reason(each["kind"], each["id"])]
        if len(shown) < len(replies):
            rest = total - sum(reason["contribution"] for reason in shown)
            shown.append({"kind": "rest", "id": None, "contribution": rest})
        return shown

    def because(self, explanation: Explanation, liked: Ints) -> list[Cause]:
        """What is behind a result, fit to show to the user, who `liked` these items. No hidden item is."""
        named = filter(None, map(self._cause, causes(explanation, liked[~self._concealed[liked]])))
        shown = (c for c in named if not self._visibility or self._visibility.shows_reason(c["kind"], c["id"]))
        return list(islice(shown, MAX_CAUSES))

    @cached_property
    def _concealed(self) -> Mask:
        return self._state.catalog.concealed(now())

    def _cause(self, reason: Reason) -> Cause | None:
        """None for a feature that describes the user, or that has no name."""
        if isinstance(reason.id, int):
            item = self._state.catalog.items[reason.id]
            return {"kind": "item", "id": item.key, "title": str(item.attributes.get("title", item.key))}
        title = feature_title(str(reason.id), self._state.catalog.types)
        return {"kind": "feature", "id": str(reason.id), "title": title} if title else None
