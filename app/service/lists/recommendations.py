"""Top-N lists: for one person, as the rows of a page, and in bulk."""

from collections.abc import Iterable, Iterator
from itertools import tee
from typing import Any, NotRequired, cast
from weakref import WeakSet

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import NO_INDICES, Ints
from app.engine.data.query import Query
from app.engine.models.base import Model
from app.engine.pipeline import MODEL, RankedList, recommend, recommend_many
from app.engine.search.index import is_indexed
from app.errors import Invalid, Problem
from app.service.lists.notes import note_for
from app.service.lists.options import next_page, with_scenario
from app.service.lists.planning import ListPlan
from app.service.lists.queries import query_of
from app.service.lists.requests import BulkRequest, ListOptions, ListRequest, PageRequest, Row
from app.service.replies import Cause, Details, Ranked, ReasonReply, known_items, require_room_for_fields
from app.service.runtime.loaded import LoadedDataset

MAX_BULK_RESULTS = 100_000
# The most results, events and other entries, characters of filters, and items of the catalog that a quick list has.
QUICK_N, QUICK_ENTRIES, QUICK_FILTER, QUICK_ITEMS = 100, 3000, 300, 100_000
# The most characters in the text of a quick search.
QUICK_TEXT = 40
# A model's first list loads its compiled code and maps its files.
_HAVE_SERVED: WeakSet[Model] = WeakSet()


class Recommendation(Ranked):
    source: str
    reasons: NotRequired[list[ReasonReply]]
    because: NotRequired[list[Cause]]


class Anchor(Details):
    id: str


class Recommendations(TypedDict):
    model: str
    anchor: NotRequired[Anchor]
    results: list[Recommendation]
    next_cursor: NotRequired[str]
    note: NotRequired[str]


class UserList(Recommendations):
    user: str


class Page(TypedDict):
    rows: list[Recommendations]


def is_quick(loaded: LoadedDataset, user: str | None, options: ListOptions | ListRequest) -> bool:
    """Whether this list takes a few milliseconds at most, and so less than handing it to a thread would."""
    state = loaded.state
    request = options if options.scenario is None else _with_scenario(loaded, options)
    given = len(request.exclude) + len(state.stored_history(state.user_index.index.get(user or "")))
    filters = len(request.filter)
    if isinstance(request, Row):
        given += 3 * len(request.candidates or ())
        filters += QUICK_FILTER * len(request.boosts)
    if isinstance(options, ListRequest):
        given += 3 * len(options.history)
    model = loaded.models.get(request.model)
    return (
        request.n <= QUICK_N
        and not (request.explain or request.diversity or request.max_per)
        and given <= QUICK_ENTRIES
        and filters <= QUICK_FILTER
        and len(state.catalog) <= QUICK_ITEMS
        and state.has_trend(state.policy.half_life)
        and (not request.q or (len(request.q) <= QUICK_TEXT and is_indexed(state.catalog)))
        and request.basis in ("user", "history")
        and (model is None or (model in _HAVE_SERVED and model.is_quick(state)))
    )


def for_user(loaded: LoadedDataset, user: str | None, options: ListOptions) -> Recommendations:
    request = options if options.scenario is None else _with_scenario(loaded, options)
    return _listed(ListPlan(loaded, request, options.cursor), query_of(loaded, user))


def for_request(loaded: LoadedDataset, request: ListRequest) -> Recommendations:
    plan = ListPlan(loaded, _with_scenario(loaded, request), request.cursor)
    return _listed(plan, query_of(loaded, request.user, request.history))


def for_page(loaded: LoadedDataset, page: PageRequest) -> Page:
    """The rows are filled from the top, each without the items of those above and the pins of those below."""
    state, asker, replies = loaded.state, query_of(loaded, page.user, page.history), []
    rows = [_with_scenario(loaded, row) for row in page.rows]
    require_room_for_fields(sum(row.n for row in rows), max((row.fields for row in rows), key=len))
    listed = anchors = NO_INDICES
    for place, row in enumerate(rows):
        if row.item is None and page.item is not None:
            # A plain row stays the user's own. A scenario says for itself what it is based on.
            row = row.model_copy(update={"item": page.item, "based_on": row.basis})
        reserved = known_items(state, (key for later in rows[place + 1 :] for key in later.pin if key not in row.pin))
        try:
            reply = _listed(ListPlan(loaded, row, row.cursor, np.append(listed, reserved)), asker, anchors)
        except Problem as problem:
            raise type(problem)(f"In row {place + 1}: {problem.detail}") from None
        listed = np.append(listed, known_items(state, (result["id"] for result in reply["results"])))
        anchors = np.append(anchors, known_items(state, [reply["anchor"]["id"]] if "anchor" in reply else []))
        replies.append(reply)
    return {"rows": replies}


def for_users(loaded: LoadedDataset, request: BulkRequest) -> list[UserList]:
    request = with_scenario(loaded, request.scenario, request)
    if len(request.users) * request.n > MAX_BULK_RESULTS:
        raise Invalid(f"One call gives at most {MAX_BULK_RESULTS:,} results. Ask for fewer, or export the lists.")
    require_room_for_fields(len(request.users) * request.n, request.fields)
    plan = ListPlan(loaded, request)
    lists = _many(plan, (query_of(loaded, user) for user in request.users))
    return [{"user": user, **_reply(plan, *each)} for user, each in zip(request.users, lists, strict=True)]


def for_everyone(loaded: LoadedDataset, options: ListOptions) -> Iterator[tuple[str, list[Recommendation]]]:
    plan, users = ListPlan(loaded, _with_scenario(loaded, options)), dict(loaded.state.user_index.index)
    lists = _many(plan, map(loaded.state.query, users.values()))
    return zip(users, (_results(plan, ranked) for _, ranked in lists), strict=True)


def _with_scenario(loaded: LoadedDataset, options: ListOptions | Row) -> Row:
    """The options with their scenario's, and without the person who asks."""
    given = {name: getattr(options, name) for name in options.model_fields_set if name in vars(_BLANK)}
    return with_scenario(loaded, options.scenario, _BLANK.model_copy(update=given))


def _listed(plan: ListPlan, asker: Query, used_anchors: Ints = NO_INDICES) -> Recommendations:
    state, query = plan.loaded.state, plan.query_for(asker, used_anchors)
    ranked = RankedList() if query is None or plan.missing else recommend(plan.model, query, state, plan.ranking)
    # Any list may need popularity, which takes a pass over all rows the first time.
    state.trend(state.policy.half_life)
    if plan.model and ranked and ranked[0].source == MODEL and plan.request.basis in ("user", "history"):
        _HAVE_SERVED.add(plan.model)
    return _reply(plan, query, ranked)


def _many(plan: ListPlan, askers: Iterable[Query]) -> Iterator[tuple[Query | None, RankedList]]:
    queries, answerable = tee(None if plan.missing else plan.query_for(asker) for asker in askers)
    lists = recommend_many(plan.model, filter(None, answerable), plan.loaded.state, plan.ranking)
    return ((query, next(lists) if query else RankedList()) for query in queries)


def _results(plan: ListPlan, ranked: RankedList) -> list[Any]:
    model = plan.request.model
    return plan.formatter.listed([(e.item, e.score, model if e.source == MODEL else e.source) for e in ranked])


def _reply(plan: ListPlan, query: Query | None, ranked: RankedList) -> Recommendations:
    request, formatter = plan.request, plan.formatter
    reply: Any = {"model": request.model}
    if query and request.basis == "favorite":
        reply["anchor"] = formatter.item(query.own_variants(query.events.item).item())
    results = reply["results"] = _results(plan, ranked)
    if query and request.explain:
        # An item's page is no sign that the user liked it.
        liked = query.asker.liked if query.asker and request.basis == "item" else query.liked
        for result, explanation in zip(results, ranked.explanations(plan.ranking.boosts), strict=True):
            result["reasons"] = formatter.reasons(explanation, result["score"])
            result["because"] = formatter.because(explanation, query.own_variants(liked))
    reply |= next_page(plan.loaded, plan.cursor, ranked, ranked.has_more)
    if note := note_for(plan, query, ranked):
        reply["note"] = note
    return cast(Recommendations, reply)


def warm_up(loaded: LoadedDataset) -> None:
    """Has the kernels loaded and the live sums made, which the first caller would otherwise wait for."""
    for user in (None, next(iter(loaded.state.user_index.index), None)):
        for_user(loaded, user, ListOptions())


_BLANK = Row()
