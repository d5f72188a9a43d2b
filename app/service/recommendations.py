"""Top-N lists."""

from typing import Annotated, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.engine.models.registry import AUTO
from app.engine.reasons import single
from app.engine.recommend import MODEL, Wishes, recommend
from app.service.live import Live
from app.service.replies import Count, Namer, Ranked, ReasonReply, WithFields, known_items
from app.service.subjects import HistoryEntry, subject_of
from app.values import Id, now

MAX_LISTED = 10_000


class ListOptions(WithFields):
    model: str = AUTO
    n: Count = 10
    include_seen: bool = False
    """Also list items that the user has rated or touched."""
    explain: bool = False
    """Give each result its reasons."""
    exclude: Annotated[list[Id], Field(max_length=MAX_LISTED)] = []
    """Items to leave out."""


class ListRequest(ListOptions):
    user: Id | None = None
    history: Annotated[list[HistoryEntry], Field(max_length=MAX_LISTED)] = []
    """A guest's ratings or a basket, oldest first. It is not stored."""
    candidates: Annotated[list[Id], Field(max_length=MAX_LISTED)] | None = None
    """Rank just these."""


class Recommendation(Ranked):
    source: str
    reasons: NotRequired[list[ReasonReply]]


class Recommendations(TypedDict):
    model: str
    results: list[Recommendation]


def for_user(live: Live, user: str | None, options: ListOptions) -> Recommendations:
    return for_request(live, ListRequest.model_construct(user=user, **vars(options)))


def for_request(live: Live, request: ListRequest) -> Recommendations:
    world, model = live.world, live.scorer(request.model)
    namer, subject = Namer(world, request.fields), subject_of(live, request.user, request.history)
    excluded = known_items(world, request.exclude)
    if not request.include_seen:
        excluded = np.concatenate([excluded, subject.seen])
    candidates = None if request.candidates is None else known_items(world, request.candidates)
    picks = recommend(model, subject, world, Wishes(request.n, now(), excluded, candidates))
    results: list[Recommendation] = [
        namer.item(item, score=score, source=request.model if source == MODEL else source)
        for item, score, source in picks
    ]
    if request.explain:
        scored = [pick.item for pick in picks if pick.source == MODEL]
        explained = (
            dict(zip(scored, model.explain(subject, world, np.array(scored)), strict=True)) if model and scored else {}
        )
        for (item, score, _), result in zip(picks, results, strict=True):
            result["reasons"] = namer.reasons(explained.get(item, [single("popularity", score)]), score)
    return {"model": request.model, "results": results}
