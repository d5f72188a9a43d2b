"""Top-N lists."""

from collections.abc import Iterator
from typing import Annotated, Any, NotRequired, cast
from weakref import WeakSet

from pydantic import Field
from typing_extensions import TypedDict

from app.engine.arrays import NO_INDICES
from app.engine.data.query import Query
from app.engine.models.base import Model
from app.engine.pipeline import MODEL, RankedList, RankingOptions, recommend, recommend_many
from app.engine.registry import AUTO
from app.errors import Invalid
from app.service.lists.notes import note_for
from app.service.lists.options import (
    Boosts,
    Continued,
    Items,
    Shape,
    next_page,
    ranking_options,
    with_scenario,
)
from app.service.lists.queries import HistoryEntry, query_of
from app.service.replies import Cause, Ranked, ReasonReply, ResultFormatter, require_room_for_fields
from app.service.runtime.loaded import LoadedDataset
from app.values import Id

MAX_BULK_USERS, MAX_BULK_RESULTS = 1000, 100_000
# The most results, events and other entries, characters of filters, and items of the catalog that a quick list has.
QUICK_N, QUICK_ENTRIES, QUICK_FILTER, QUICK_ITEMS = 100, 3000, 300, 100_000
# A model's first list loads its compiled code and maps its files.
_HAVE_SERVED: WeakSet[Model] = WeakSet()


class _Personal(Shape):
    model: str = AUTO
    include_seen: bool = False
    """Also list items that the user has rated or touched. With `candidates`, that is the default."""
    explain: bool = False
    """Give each result its `reasons`, and a `because` that is fit to show to the user."""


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
    because: NotRequired[list[Cause]]


class Recommendations(TypedDict):
    model: str
    results: list[Recommendation]
    next_cursor: NotRequired[str]
    note: NotRequired[str]


class UserList(Recommendations):
    user: str


def is_quick(loaded: LoadedDataset, user: str | None, options: ListOptions | ListRequest) -> bool:
    """Whether this list takes a few milliseconds at most, and so less than handing it to a thread would."""
    state = loaded.state
    request = options if options.scenario is None else _with_scenario(loaded, options, user)
    given = len(request.exclude) + len(state.history(state.user_index.index.get(user or "")))
    filters = len(request.filter)
    if isinstance(request, ListRequest):
        given += 3 * (len(request.history) + len(request.candidates or ()))
        filters += QUICK_FILTER * len(request.boosts)
    model = loaded.models.get(request.model)
    return (
        request.n <= QUICK_N
        and not (request.explain or request.diversity or request.max_per)
        and given <= QUICK_ENTRIES
        and filters <= QUICK_FILTER
        and len(state.catalog) <= QUICK_ITEMS
        and state.has_trend(state.policy.half_life)
        and (model is None or (model in _HAVE_SERVED and model.is_quick(state)))
    )


def for_user(loaded: LoadedDataset, user: str | None, options: ListOptions) -> Recommendations:
    if options.scenario is None:
        return _listed(loaded, options, query_of(loaded, user))
    return for_request(loaded, _as_request(options, user))


def for_request(loaded: LoadedDataset, request: ListRequest) -> Recommendations:
    request = with_scenario(loaded, request.scenario, request)
    return _listed(loaded, request, query_of(loaded, request.user, request.history))


def for_users(loaded: LoadedDataset, request: BulkRequest) -> list[UserList]:
    request = with_scenario(loaded, request.scenario, request)
    if len(request.users) * request.n > MAX_BULK_RESULTS:
        raise Invalid(f"One call gives at most {MAX_BULK_RESULTS:,} results. Ask for fewer, or export the lists.")
    require_room_for_fields(len(request.users) * request.n, request.fields)
    formatter, ranking = ResultFormatter(loaded, request.fields), _ranking(loaded, request, "")
    queries = [query_of(loaded, user) for user in request.users]
    lists = recommend_many(loaded.scorer(request.model), queries, loaded.state, ranking)
    return [
        {"user": user, **_reply(loaded, request, query, ranked, formatter, ranking, "")}
        for user, query, ranked in zip(request.users, queries, lists, strict=True)
    ]


def for_everyone(loaded: LoadedDataset, options: ListOptions) -> Iterator[tuple[str, list[Recommendation]]]:
    state, request = loaded.state, _with_scenario(loaded, options, None)
    formatter, users = ResultFormatter(loaded), dict(state.user_index.index)
    queries = map(state.query, users.values())
    lists = recommend_many(loaded.scorer(request.model), queries, state, _ranking(loaded, request, ""))
    return zip(users, (_results(formatter, ranked, request.model) for ranked in lists), strict=True)


def _as_request(options: ListOptions | ListRequest, user: str | None) -> ListRequest:
    given = {name: getattr(options, name) for name in options.model_fields_set if name in vars(_BLANK)}
    return _BLANK.model_copy(update={**given, "user": user})


def _with_scenario(loaded: LoadedDataset, options: ListOptions | ListRequest, user: str | None) -> ListRequest:
    return with_scenario(loaded, options.scenario, _as_request(options, user))


def _ranking(loaded: LoadedDataset, request: _Personal, cursor: str) -> RankingOptions:
    boosts, candidates = (request.boosts, request.candidates) if isinstance(request, Scenario) else ((), None)
    include_seen = request.include_seen if "include_seen" in request.model_fields_set else candidates is not None
    return ranking_options(loaded, request, cursor, NO_INDICES, boosts, candidates, not include_seen)


def _listed(loaded: LoadedDataset, request: ListOptions | ListRequest, query: Query) -> Recommendations:
    state, model = loaded.state, loaded.scorer(request.model)
    formatter, ranking = ResultFormatter(loaded, request.fields), _ranking(loaded, request, request.cursor)
    ranked = recommend(model, query, state, ranking)
    # Any list may need popularity, which takes a pass over all rows the first time.
    state.trend(state.policy.half_life)
    if model and ranked and ranked[0].source == MODEL:
        _HAVE_SERVED.add(model)
    return _reply(loaded, request, query, ranked, formatter, ranking, request.cursor)


def _results(formatter: ResultFormatter, ranked: RankedList, model: str) -> list[Any]:
    return formatter.listed([(e.item, e.score, model if e.source == MODEL else e.source) for e in ranked])


def _reply(
    loaded: LoadedDataset,
    request: _Personal,
    query: Query,
    ranked: RankedList,
    formatter: ResultFormatter,
    ranking: RankingOptions,
    cursor: str,
) -> Recommendations:
    results = _results(formatter, ranked, request.model)
    if request.explain:
        for result, explanation in zip(results, ranked.explanations(ranking.boosts), strict=True):
            result["reasons"] = formatter.reasons(explanation, result["score"])
            result["because"] = formatter.because(explanation, query.liked)
    reply: Any = {"model": request.model, "results": results, **next_page(loaded, cursor, ranked, ranked.has_more)}
    if note := note_for(ranked, request.model, loaded.scorer(request.model), query, loaded.state, ranking):
        reply["note"] = note
    return cast(Recommendations, reply)


def warm_up(loaded: LoadedDataset) -> None:
    """Has the kernels loaded and the live sums made, which the first caller would otherwise wait for."""
    for user in (None, next(iter(loaded.state.user_index.index), None)):
        for_user(loaded, user, ListOptions())


_BLANK = ListRequest()
