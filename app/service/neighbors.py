"""Neighbors and similarities, by a model or by a plain measure."""

from typing import Annotated, Any, Literal, NotRequired, Self, cast

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from app.engine.arrays import Floats, looked_up, padded, top
from app.engine.models.base import ComparesItems, ComparesUsers
from app.engine.ranking.likely_users import likely_users
from app.engine.ranking.recommend import MODEL, Source, rank
from app.engine.similarity.likeness import Likeness, plain_likeness
from app.engine.similarity.measures import MeasureName
from app.engine.similarity.plain import plain_vectors
from app.errors import Invalid
from app.service.live import Live
from app.service.replies import Count, Namer, Ranked, WithFields
from app.service.shaping import Boosts, Continued, Shape, next_page, wishes_of, with_scenario
from app.values import Side, Strict

# An item that fewer users have touched gets its default neighbors from its attributes.
ENOUGH_AUDIENCE = 5
On = Literal["ratings", "attributes"]


class Comparison(Strict):
    model: str | None = None
    measure: MeasureName | None = None
    """In place of a model: the plain figure on the current data."""
    on: On | None = None
    """What the measure compares. The default is `ratings`."""
    min_overlap: Annotated[int, Field(ge=0, le=1_000_000_000)] | None = None

    @model_validator(mode="after")
    def _model_or_measure(self) -> Self:
        if self.model is not None and self.is_plain:
            raise ValueError("give either a model, or a measure with `on` and `min_overlap`; a model has its own")
        return self

    @property
    def is_plain(self) -> bool:
        return (self.measure, self.on, self.min_overlap) != (None, None, None)


class NeighborOptions(Comparison, WithFields):
    n: Count = 10


class ItemNeighborOptions(Comparison, Shape, Continued):
    pass


class _WithBoosts(ItemNeighborOptions):
    """Only a scenario can set them, as a query has no way to."""

    boosts: Boosts = []


class AudienceOptions(NeighborOptions):
    include_seen: bool = False
    """Also list users who have rated or touched the item."""


class AudienceReply(TypedDict):
    model: str | None
    results: list[Ranked]


class Neighbor(Ranked):
    overlap: int
    source: NotRequired[str]


class Neighbors(TypedDict):
    model: str | None
    measure: str
    results: list[Neighbor]
    next_cursor: NotRequired[str]


class SimilarityReply(TypedDict):
    model: str | None
    measure: str
    value: float | None
    overlap: int
    reason: NotRequired[str]


def _plain(live: Live, side: Side, position: int, options: Comparison) -> Likeness:
    vectors = plain_vectors(live.world, side, options.on or "ratings")
    return plain_likeness(options.measure or "cosine", vectors.row(position), vectors, options.min_overlap or 0)


def _like_user(live: Live, user: int, options: Comparison) -> tuple[str | None, Likeness]:
    if options.is_plain:
        return None, _plain(live, "users", user, options)
    name = options.model or "user-knn"
    if not isinstance(model := live.model(name), ComparesUsers):
        raise Invalid(f"The model {name!r} does not compare users. Use user-knn, content, svd or a measure.")
    return name, model.like_user(live.world.subject(user), live.world)


def _like_item(live: Live, item: int, name: str | None, options: Comparison, whole: bool) -> Likeness:
    if name is None:
        return _plain(live, "items", item, options)
    if not isinstance(model := live.model(name), ComparesItems):
        raise Invalid(f"The model {name!r} does not compare items. Use item-knn, content, svd or a measure.")
    return model.like_item(item, live.world, whole)


def _item_models(live: Live, options: Comparison, *items: int) -> list[str | None]:
    """The models to ask, until one has an answer. None stands for a plain measure."""
    if options.is_plain or options.model is not None:
        return [options.model]
    audience = live.world.tallies.audience
    little = audience[list(items)].min() < min(ENOUGH_AUDIENCE, audience.max() / 2)
    preferred = ("content", "item-knn") if little else ("item-knn", "content")
    return [name for name in preferred if name in live.models] or ["item-knn"]


def of_user(live: Live, key: str, options: NeighborOptions) -> Neighbors:
    user, namer = live.user(key), Namer(live.world, options.fields, "users")
    name, likeness = _like_user(live, user, options)
    scores = likeness.evident()
    candidates = np.flatnonzero(~np.isnan(scores) & padded(live.world.roster.named, len(scores)))
    best = top(scores, candidates[candidates != user], options.n, likeness.overlap).tolist()
    results = [namer.user(other, score=float(scores[other]), overlap=int(likeness.overlap[other])) for other in best]
    return {"model": name, "measure": likeness.measure, "results": results}


def _similar(name: str | None, likeness: Likeness) -> Floats:
    """A model's list is shown as "similar items", where an opposite has no place."""
    scores = likeness.evident()
    return np.where(scores > 0, scores, np.nan) if name is not None and not likeness.negated else scores


def of_item(live: Live, key: str, options: ItemNeighborOptions) -> Neighbors:
    world, item = live.world, live.item(key).position
    # A scenario's model is meant for users' lists, and may not compare items.
    asked = _WithBoosts.model_construct(options.model_fields_set, **vars(options))
    options = with_scenario(live, options.scenario, asked, ignoring=("model",))
    namer = Namer(world, options.fields)
    wishes = wishes_of(live, options, options.cursor, np.array([item]), options.boosts)
    wanted = wishes.eligible(world)

    def listable(scores: Floats) -> int:
        return int(np.count_nonzero(wanted & ~np.isnan(padded(scores, len(wanted), np.nan))))

    for name in _item_models(live, options, item):
        likeness = _like_item(live, item, name, options, whole=bool(options.max_per))
        if likeness.partial and listable(likeness.scores) <= options.n:
            likeness = _like_item(live, item, name, options, whole=True)
        if listable(scores := _similar(name, likeness)):
            break
    picks = rank([Source(MODEL, scores, likeness.overlap)], world, wishes)
    wanted[[pick.item for pick in picks]] = False
    more = listable(scores) > 0
    overlaps = looked_up(likeness.overlap, np.array([pick.item for pick in picks], int), 0).tolist()
    results = [
        namer.item(
            pick.item,
            score=pick.score,
            overlap=int(overlap),
            **({} if pick.source == MODEL else {"source": pick.source}),
        )
        for pick, overlap in zip(picks, overlaps, strict=True)
    ]
    reply: Any = {
        "model": name,
        "measure": likeness.measure,
        "results": results,
        **next_page(live, options.cursor, picks, more),
    }
    return cast(Neighbors, reply)


def audience(live: Live, key: str, options: AudienceOptions) -> AudienceReply:
    item, namer = live.item(key).position, Namer(live.world, options.fields, "users")
    for name in _item_models(live, options, item):
        likeness = _like_item(live, item, name, options, whole=False)
        scores = _similar(name, likeness)
        if users := likely_users(
            live.world, item, 1 / (1 - scores) if likeness.negated else scores, options.n, options.include_seen
        ):
            break
    return {"model": name, "results": [namer.user(user, score=score) for user, score in users]}


def _similarity(name: str | None, likeness: Likeness, other: int) -> SimilarityReply:
    value, overlap, reason = likeness.to(other)
    reply: SimilarityReply = {"model": name, "measure": likeness.measure, "value": value, "overlap": overlap}
    if reason is not None:
        reply["reason"] = reason
    return reply


def between_users(live: Live, a: str, b: str, options: Comparison) -> SimilarityReply:
    user, other = live.user(a), live.user(b)
    return _similarity(*_like_user(live, user, options), other)


def between_items(live: Live, a: str, b: str, options: Comparison) -> SimilarityReply:
    item, other = live.item(a).position, live.item(b).position
    names = _item_models(live, options, item, other)
    replies = [_similarity(name, _like_item(live, item, name, options, whole=True), other) for name in names]
    return next((reply for reply in replies if reply["value"] is not None), replies[0])
