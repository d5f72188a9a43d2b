"""Top-N lists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any, NotRequired, cast

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.engine.arrays import NO_INDICES
from app.engine.bulk import recommend_for_all
from app.engine.data.query import Query
from app.engine.models.base import Model
from app.engine.pipeline import MODEL, RankingOptions, ScoredItem, explanations, recommend
from app.engine.registry import AUTO
from app.engine.runtime.pace import may_take_long
from app.errors import Invalid
from app.service.lists.options import (
    BoostRule,
    Boosts,
    Continued,
    Items,
    Shape,
    next_page,
    ranking_options,
    with_scenario,
)
from app.service.lists.queries import HistoryEntry, query_of
from app.service.replies import Ranked, ReasonReply, ResultFormatter, require_room_for_fields
from app.service.runtime.loaded import LoadedDataset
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


def for_user(loaded: LoadedDataset, user: str | None, options: ListOptions) -> Recommendations:
    if options.scenario is None:
        return _listed(loaded, options, query_of(loaded, user))
    return for_request(loaded, _as_request(options, user))


def _as_request(options: ListOptions, user: str | None) -> ListRequest:
    given = {name: getattr(options, name) for name in options.model_fields_set if name in vars(_BLANK)}
    return _BLANK.model_copy(update={**given, "user": user})


def _results(formatter: ResultFormatter, picks: list[ScoredItem], model: str) -> list[Any]:
    return formatter.listed([(pick.item, pick.score, model if pick.source == MODEL else pick.source) for pick in picks])


def for_everyone(loaded: LoadedDataset, options: ListOptions) -> Iterator[tuple[str, list[Recommendation]]]:
    request, formatter = (
        with_scenario(loaded, options.scenario, _as_request(options, None)),
        ResultFormatter(loaded.state),
    )
    ranking = ranking_options(loaded, request, "", NO_INDICES, request.boosts, request.candidates)
    users = dict(loaded.state.user_index.index)
    lists = recommend_for_all(
        loaded.scorer(request.model), loaded.state, list(users.values()), ranking, request.include_seen
    )
    return zip(users, (_results(formatter, picks, request.model) for picks in lists), strict=True)


def for_users(loaded: LoadedDataset, request: BulkRequest) -> list[UserList]:
    """What is the same for every user, such as the filters, is worked out once."""
    request = with_scenario(loaded, request.scenario, request)
    if len(request.users) * request.n > MAX_BULK_RESULTS:
        raise Invalid(f"One call gives at most {MAX_BULK_RESULTS:,} results. Ask for fewer, or export the lists.")
    require_room_for_fields(len(request.users) * request.n, request.fields)
    model, formatter = loaded.scorer(request.model), ResultFormatter(loaded.state, request.fields)
    shared = ranking_options(loaded, request, "", NO_INDICES, request.boosts, request.candidates)

    def listed(user: str) -> UserList:
        query = query_of(loaded, user)
        own = shared if request.include_seen else replace(shared, excluded=np.append(shared.excluded, query.seen))
        return {"user": user, **_ranked(loaded, request, query, model, formatter, own, "")}

    return list(map(listed, request.users))


def for_request(loaded: LoadedDataset, request: ListRequest) -> Recommendations:
    request = with_scenario(loaded, request.scenario, request)
    may_take_long(len(request.history) + len(request.candidates or ()) > 1000)
    return _listed(loaded, request, query_of(loaded, request.user, request.history), request.boosts, request.candidates)


def _listed(
    loaded: LoadedDataset,
    request: ListOptions | ListRequest,
    query: Query,
    boosts: Sequence[BoostRule] = (),
    candidates: list[str] | None = None,
) -> Recommendations:
    may_take_long(request.n > 100 or len(request.exclude) > 1000)
    model, formatter = loaded.scorer(request.model), ResultFormatter(loaded.state, request.fields)
    excluded = NO_INDICES if request.include_seen else query.seen
    ranking = ranking_options(loaded, request, request.cursor, excluded, boosts, candidates)
    return _ranked(loaded, request, query, model, formatter, ranking, request.cursor)


def _ranked(
    loaded: LoadedDataset,
    request: _Personal,
    query: Query,
    model: Model | None,
    formatter: ResultFormatter,
    ranking: RankingOptions,
    cursor: str,
) -> Recommendations:
    state = loaded.state
    picks = recommend(model, query, state, ranking)
    results = _results(formatter, picks, request.model)
    if request.explain:
        for result, explanation in zip(results, explanations(model, query, state, ranking, picks), strict=True):
            result["reasons"] = formatter.reasons(explanation, result["score"])
    reply: Any = {"model": request.model, "results": results, **next_page(loaded, cursor, picks, picks.more)}
    return cast(Recommendations, reply)


def warm_up(loaded: LoadedDataset) -> None:
    """Has the kernels loaded and the live sums made, which the first caller would otherwise wait for."""
    for user in (None, next(iter(loaded.state.user_index.index), None)):
        for_user(loaded, user, ListOptions())


_BLANK = ListRequest()
