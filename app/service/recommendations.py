"""Top-N lists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, NotRequired, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.engine.arrays import NO_INDICES
from app.engine.data.subject import Subject
from app.engine.models.base import Model
from app.engine.models.registry import AUTO
from app.engine.ranking.bulk import recommend_for_all
from app.engine.ranking.recommend import MODEL, Pick, Wishes, explanations, recommend
from app.engine.runtime.pace import may_take_long
from app.errors import Invalid
from app.service.live import Live
from app.service.replies import Namer, Ranked, ReasonReply, require_room_for_fields
from app.service.shaping import BoostRule, Boosts, Continued, Items, Shape, next_page, wishes_of, with_scenario
from app.service.subjects import HistoryEntry, subject_of
from app.values import Id

MAX_BULK_USERS, MAX_BULK_RESULTS = 1000, 100_000


class _Personal(Shape):
    model: str = AUTO
    include_seen: bool = False
    """Also list items that the user has rated or touched."""
    explain: bool = False
    """Give each result its reasons."""


class ListOptions(_Personal, Continued):
    pass


class Scenario(_Personal):
    boosts: Boosts = []
    candidates: Items | None = None
    """Rank just these."""


class ListRequest(Scenario, Continued):
    user: Id | None = None
    history: Annotated[list[HistoryEntry], Field(max_length=10_000)] = []
    """A guest's ratings or a basket, oldest first. It is not stored."""


class BulkRequest(Scenario):
    users: Annotated[list[Id], Field(min_length=1, max_length=MAX_BULK_USERS)]
    scenario: str | None = None


class Recommendation(Ranked):
    source: str
    reasons: NotRequired[list[ReasonReply]]


class Recommendations(TypedDict):
    model: str
    results: list[Recommendation]
    next_cursor: NotRequired[str]


class UserList(Recommendations):
    user: str


def for_user(live: Live, user: str | None, options: ListOptions) -> Recommendations:
    if options.scenario is None:
        return _listed(live, options, subject_of(live, user))
    return for_request(live, _as_request(options, user))


def _as_request(options: ListOptions, user: str | None) -> ListRequest:
    given = {name: getattr(options, name) for name in options.model_fields_set if name in vars(_BLANK)}
    return _BLANK.model_copy(update={**given, "user": user})


def _results(namer: Namer, picks: list[Pick], model: str) -> list[Any]:
    return namer.listed([(pick.item, pick.score, model if pick.source == MODEL else pick.source) for pick in picks])


def for_everyone(live: Live, options: ListOptions) -> Iterator[tuple[str, list[Recommendation]]]:
    request, namer = with_scenario(live, options.scenario, _as_request(options, None)), Namer(live.world)
    wishes = wishes_of(live, request, "", NO_INDICES, request.boosts, request.candidates)
    users = dict(live.world.roster.index)
    lists = recommend_for_all(
        live.scorer(request.model), live.world, list(users.values()), wishes, request.include_seen
    )
    return zip(users, (_results(namer, picks, request.model) for picks in lists), strict=True)


def for_users(live: Live, request: BulkRequest) -> list[UserList]:
    """What is the same for every user, such as the filters, is worked out once."""
    request = with_scenario(live, request.scenario, request)
    if len(request.users) * request.n > MAX_BULK_RESULTS:
        raise Invalid(f"One call gives at most {MAX_BULK_RESULTS:,} results. Ask for fewer, or export the lists.")
    require_room_for_fields(len(request.users) * request.n, request.fields)
    model, namer = live.scorer(request.model), Namer(live.world, request.fields)
    shared = wishes_of(live, request, "", NO_INDICES, request.boosts, request.candidates)

    def listed(user: str) -> UserList:
        subject = subject_of(live, user)
        own = shared if request.include_seen else replace(shared, excluded=np.append(shared.excluded, subject.seen))
        return {"user": user, **_ranked(live, request, subject, model, namer, own, "")}

    return list(map(listed, request.users))


def for_request(live: Live, request: ListRequest) -> Recommendations:
    request = with_scenario(live, request.scenario, request)
    may_take_long(len(request.history) + len(request.candidates or ()) > 1000)
    return _listed(live, request, subject_of(live, request.user, request.history), request.boosts, request.candidates)


def _listed(
    live: Live,
    request: ListOptions | ListRequest,
    subject: Subject,
    boosts: Sequence[BoostRule] = (),
    candidates: list[str] | None = None,
) -> Recommendations:
    may_take_long(request.n > 100 or len(request.exclude) > 1000)
    model, namer = live.scorer(request.model), Namer(live.world, request.fields)
    excluded = NO_INDICES if request.include_seen else subject.seen
    wishes = wishes_of(live, request, request.cursor, excluded, boosts, candidates)
    return _ranked(live, request, subject, model, namer, wishes, request.cursor)


def _ranked(
    live: Live, request: _Personal, subject: Subject, model: Model | None, namer: Namer, wishes: Wishes, cursor: str
) -> Recommendations:
    world = live.world
    picks = recommend(model, subject, world, wishes)
    results = _results(namer, picks, request.model)
    if request.explain:
        for result, explanation in zip(results, explanations(model, subject, world, wishes, picks), strict=True):
            result["reasons"] = namer.reasons(explanation, result["score"])
    reply: Any = {"model": request.model, "results": results, **next_page(live, cursor, picks, picks.more)}
    return cast(Recommendations, reply)


def warm_up(live: Live) -> None:
    """Has the kernels loaded and the live sums made, which the first caller would otherwise wait for."""
    for user in (None, next(iter(live.world.roster.index), None)):
        for_user(live, user, ListOptions())


_BLANK = ListRequest()
