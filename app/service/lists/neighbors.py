"""Neighbors and similarities, by a model or by a plain measure."""

from typing import Annotated, Any, Literal, NotRequired, Self, cast

import numpy as np
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from app.engine.arrays import Floats, looked_up, padded, top
from app.engine.audience import likely_users
from app.engine.models.base import ComparesItems, ComparesUsers
from app.engine.models.plain_vectors import plain_vectors
from app.engine.pipeline import MODEL, Source, rank
from app.engine.registry import AUTO
from app.engine.rerank.variants import in_variants
from app.engine.scoring import ExhaustiveScorer
from app.engine.similarity.measures import MeasureName
from app.engine.similarity.similarities import Similarities, plain_similarities
from app.errors import Invalid
from app.service.lists.delivery import Delivery
from app.service.lists.options import Boosts, Continued, Shape, next_page, ranking_options, scenario, with_scenario
from app.service.lists.queries import query_of
from app.service.outcomes.recorder import Recorder
from app.service.replies import Count, Ranked, ResultFormatter, WithFields
from app.service.runtime.loaded import LoadedDataset
from app.values import Id, Side, Strict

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
    user: Id | None = None
    """Leave out what this user has."""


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


class ItemNeighbors(Neighbors):
    list_id: str
    variant: NotRequired[str]


class SimilarityReply(TypedDict):
    model: str | None
    measure: str
    value: float | None
    overlap: int
    reason: NotRequired[str]


def _plain(loaded: LoadedDataset, side: Side, position: int, options: Comparison) -> Similarities:
    vectors = plain_vectors(loaded.state, side, options.on or "ratings")
    return plain_similarities(options.measure or "cosine", vectors.row(position), vectors, options.min_overlap or 0)


def _similar_users(loaded: LoadedDataset, user: int, options: Comparison) -> tuple[str | None, Similarities]:
    if options.is_plain:
        return None, _plain(loaded, "users", user, options)
    name = options.model or "user-knn"
    if not isinstance(model := loaded.model(name), ComparesUsers):
        raise Invalid(f"The model {name!r} does not compare users. Use user-knn, content, svd or a measure.")
    return name, model.similar_users(loaded.state.query(user), loaded.state)


def _similar_items(
    loaded: LoadedDataset, item: int, name: str | None, options: Comparison, whole: bool
) -> Similarities:
    if name is None:
        return _plain(loaded, "items", item, options)
    if not isinstance(model := loaded.model(name), ComparesItems):
        raise Invalid(f"The model {name!r} does not compare items. Use item-knn, content, svd or a measure.")
    return model.similar_items(item, loaded.state, whole)


def _item_models(loaded: LoadedDataset, options: Comparison, *items: int) -> list[str | None]:
    """The models to ask, until one has an answer. None stands for a plain measure."""
    if options.is_plain or options.model is not None:
        return [options.model]
    user_counts = loaded.state.item_stats.user_counts
    little = user_counts[list(items)].min() < min(ENOUGH_AUDIENCE, user_counts.max() / 2)
    preferred = ("content", "item-knn") if little else ("item-knn", "content")
    return [name for name in preferred if name in loaded.models] or ["item-knn"]


def of_user(loaded: LoadedDataset, key: str, options: NeighborOptions) -> Neighbors:
    user, formatter = loaded.user(key), ResultFormatter(loaded, options.fields, "users")
    name, similarities = _similar_users(loaded, user, options)
    scores = similarities.evident()
    candidates = np.flatnonzero(~np.isnan(scores) & padded(loaded.state.user_index.named, len(scores)))
    best = top(scores, candidates[candidates != user], options.n, similarities.overlap).tolist()
    results = [
        formatter.user(other, score=float(scores[other]), overlap=int(similarities.overlap[other])) for other in best
    ]
    return {"model": name, "measure": similarities.measure, "results": results}


def _similar(name: str | None, similarities: Similarities) -> Floats:
    """A model's list is shown as "similar items", where an opposite has no place."""
    scores = similarities.evident()
    return np.where(scores > 0, scores, np.nan) if name is not None and not similarities.negated else scores


def _product(loaded: LoadedDataset, key: str) -> int:
    return loaded.state.product_of(loaded.item(key).position)


def _with_scenario(loaded: LoadedDataset, options: ItemNeighborOptions, variant: str) -> _WithBoosts:
    """A scenario's model counts only if the scenario is about an item. Any other may not compare items."""
    asked = _WithBoosts.model_construct(options.model_fields_set, **vars(options))
    merged = with_scenario(loaded, options.scenario, asked, variant, ignoring=("model",))
    if options.scenario is not None and options.model is None and not options.is_plain:
        stored = scenario(loaded, options.scenario, variant)
        merged.model = stored.get("model", AUTO) if stored.get("based_on") == "item" else None
    return merged


def of_item(loaded: LoadedDataset, key: str, options: ItemNeighborOptions, recorder: Recorder) -> ItemNeighbors:
    state, item = loaded.state, _product(loaded, key)
    delivery = Delivery(loaded, recorder, options.user, options.scenario, may_interleave=False, preview=options.preview)
    options, asker = _with_scenario(loaded, options, delivery.variants[0]), query_of(loaded, options.user)
    formatter = ResultFormatter(loaded, options.fields)
    ranking = ranking_options(loaded, options, options.cursor, np.append(asker.seen, item), options.boosts)
    wanted = state.products.with_any(ranking.eligible(state)) if state.products else ranking.eligible(state)

    def listable(scores: Floats) -> int:
        return int(np.count_nonzero(wanted & ~np.isnan(padded(scores, len(wanted), np.nan))))

    for name in _item_models(loaded, options, item):
        similarities = _similar_items(loaded, item, name, options, whole=bool(options.max_per))
        if similarities.partial and listable(similarities.scores) <= options.n:
            similarities = _similar_items(loaded, item, name, options, whole=True)
        if listable(scores := _similar(name, similarities)):
            break
    scorer = in_variants(ExhaustiveScorer(scores, ties=similarities.overlap), asker, state)
    entries = rank([Source(MODEL, scorer)], state, ranking)
    wanted[listed := state.product_of(np.array([entry.item for entry in entries], int))] = False
    more = listable(scores) > 0
    overlaps = looked_up(similarities.overlap, listed, 0).tolist()
    results = [
        formatter.item(
            entry.item,
            score=entry.score,
            overlap=int(overlap),
            **({} if entry.source == MODEL else {"source": entry.source}),
        )
        for entry, overlap in zip(entries, overlaps, strict=True)
    ]
    reply: Any = {
        **delivery.log(name or similarities.measure, entries, options.cursor),
        "model": name,
        "measure": similarities.measure,
        "results": results,
        **next_page(loaded, options.cursor, entries, more),
    }
    return cast(ItemNeighbors, reply)


def audience(loaded: LoadedDataset, key: str, options: AudienceOptions) -> AudienceReply:
    item, formatter = _product(loaded, key), ResultFormatter(loaded, options.fields, "users")
    for name in _item_models(loaded, options, item):
        similarities = _similar_items(loaded, item, name, options, whole=False)
        scores = _similar(name, similarities)
        if users := likely_users(
            loaded.state, item, 1 / (1 - scores) if similarities.negated else scores, options.n, options.include_seen
        ):
            break
    return {"model": name, "results": [formatter.user(user, score=score) for user, score in users]}


def _similarity(name: str | None, similarities: Similarities, other: int) -> SimilarityReply:
    value, overlap, reason = similarities.to(other)
    reply: SimilarityReply = {"model": name, "measure": similarities.measure, "value": value, "overlap": overlap}
    if reason is not None:
        reply["reason"] = reason
    return reply


def _plain_similarity(loaded: LoadedDataset, side: Side, a: int, b: int, options: Comparison) -> SimilarityReply:
    vectors = plain_vectors(loaded.state, side, options.on or "ratings")
    measure, least = options.measure or "cosine", options.min_overlap or 0
    return _similarity(None, plain_similarities(measure, vectors.row(a), vectors.chosen([b]), least), 0)


def between_users(loaded: LoadedDataset, a: str, b: str, options: Comparison) -> SimilarityReply:
    user, other = loaded.user(a), loaded.user(b)
    if options.is_plain:
        return _plain_similarity(loaded, "users", user, other, options)
    return _similarity(*_similar_users(loaded, user, options), other)


def between_items(loaded: LoadedDataset, a: str, b: str, options: Comparison) -> SimilarityReply:
    item, other = (loaded.item(key).position if options.on == "attributes" else _product(loaded, key) for key in (a, b))
    if options.is_plain:
        return _plain_similarity(loaded, "items", item, other, options)
    names = _item_models(loaded, options, item, other)
    replies = [_similarity(name, _similar_items(loaded, item, name, options, whole=True), other) for name in names]
    return next((reply for reply in replies if reply["value"] is not None), replies[0])
