"""Top-N lists: for one person, as the rows of a page, and in bulk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import tee
from typing import Any, NamedTuple, NotRequired, cast
from weakref import WeakKeyDictionary

import numpy as np
from typing_extensions import TypedDict

from app.engine.arrays import NO_INDICES, Ints
from app.engine.data.catalog import WIDE_CATALOG
from app.engine.data.columns import has_column
from app.engine.data.filters import is_quick_to_match
from app.engine.data.query import Query
from app.engine.models.base import Model
from app.engine.pipeline import MODEL, recommend, recommend_many, trend_keys
from app.engine.rerank.interleave import team_draft
from app.engine.rerank.ranked import RankedList
from app.engine.search.index import is_indexed
from app.errors import Invalid, Problem
from app.service.lists.delivery import Delivery
from app.service.lists.notes import note_for
from app.service.lists.options import has_quick_cosines, next_page, with_scenario
from app.service.lists.planning import ListPlan
from app.service.lists.queries import HistoryEntry, look_up, query_from, query_of
from app.service.lists.requests import BulkRequest, ListOptions, ListRequest, PageRequest, PageRow, Personal
from app.service.outcomes.recorder import Recorder
from app.service.replies import Cause, Details, Ranked, ReasonReply, known_items, require_room_for_fields
from app.service.runtime.loaded import LoadedDataset
from app.store.log.lists import Details as LogDetails

MAX_BULK_RESULTS = 100_000
# The most results, events and other entries, characters of filters, and items of the catalog that a quick list has.
QUICK_N, QUICK_ENTRIES, QUICK_FILTER, QUICK_ITEMS = 100, 3000, 300, 100_000
# The most characters in the text of a quick search.
QUICK_TEXT = 40
# The most items that a quick list compares with its anchor.
QUICK_COMPARED = 15_000
# By model, the kinds of list that it has made. The first of each loads compiled code and builds what it needs.
_HAVE_SERVED: WeakKeyDictionary[Model, set[tuple[object, ...]]] = WeakKeyDictionary()
_BLANK = PageRow()


class Recommendation(Ranked):
    source: str
    variant: NotRequired[str]
    """In an interleaved list, the variant that chose it."""
    reasons: NotRequired[list[ReasonReply]]
    because: NotRequired[list[Cause]]


class Anchor(Details):
    id: str


class Recommendations(TypedDict):
    list_id: str
    """Send it with an event that this list has led to."""
    variant: NotRequired[str]
    model: str
    anchor: NotRequired[Anchor]
    results: list[Recommendation]
    next_cursor: NotRequired[str]
    note: NotRequired[str]


class UserList(Recommendations):
    user: str


class Page(TypedDict):
    rows: list[Recommendations]


class PendingList:
    """One person's list, before it is made. What both `is_quick` and `make` need is worked out once, here."""

    def __init__(
        self,
        loaded: LoadedDataset,
        user: str | None,
        options: ListOptions | ListRequest,
        recorder: Recorder | None = None,
        posted: Sequence[HistoryEntry] = (),
    ) -> None:
        self._loaded, self._cursor, self._posted = loaded, options.cursor, posted
        self._position, self._stored = look_up(loaded, user)
        self._delivery = Delivery(loaded, recorder, user, options.scenario, preview=options.preview)
        # The options with their scenario's, for each variant that this person gets.
        self._requests: dict[str, Personal] = (
            {"": options}
            if options.scenario is None
            else {variant: _with_scenario(loaded, options, variant) for variant in self._delivery.variants}
        )

    def is_quick(self) -> bool:
        """Whether it takes a few milliseconds at most, and so less than handing it to a thread would."""
        entries = len(self._stored) + 3 * len(self._posted)
        return all(_is_quick(self._loaded, request, entries) for request in self._requests.values())

    def make(self) -> Recommendations:
        asker = query_from(self._loaded, self._position, self._stored, self._posted)
        return _logged(self._delivery, _made(self._delivery, self._plan, asker))

    def _plan(self, variant: str) -> ListPlan:
        return ListPlan(self._loaded, self._requests[variant], self._cursor)


def _is_quick(loaded: LoadedDataset, request: Personal, entries: int) -> bool:
    state, catalog, settings = loaded.state, loaded.state.catalog, loaded.dataset.settings
    given, filters = entries + len(request.exclude), len(request.filter)
    if isinstance(request, PageRow):
        given += 3 * len(request.candidates or ())
        for boost in request.boosts:
            filters += max(len(boost.filter), QUICK_FILTER)
            if filters > QUICK_FILTER or not is_quick_to_match(boost.filter, catalog):
                return False
    model = loaded.models.get(request.model)
    return (
        request.n <= QUICK_N
        and not request.explain
        and all(has_column(catalog, name) for name in (*request.max_per, *filter(None, [settings.product_attribute])))
        and (not (request.diversity or request.explore) or has_quick_cosines(loaded, request.n))
        and given <= QUICK_ENTRIES
        and filters <= QUICK_FILTER
        and is_quick_to_match(request.filter, catalog)
        and is_quick_to_match(state.policy.filter, catalog)
        and (len(catalog) <= QUICK_ITEMS or not (request.q or (model and model.reads_every_item)))
        and state.has_trend(state.policy.half_life)
        and (not request.q or (len(request.q) <= QUICK_TEXT and is_indexed(state.catalog)))
        and (request.basis in ("user", "history") or not QUICK_COMPARED < len(catalog) <= WIDE_CATALOG)
        and (model is None or (_kind(request) in _HAVE_SERVED.get(model, ()) and model.is_quick(state)))
    )


def _kind(request: Personal) -> tuple[object, ...]:
    return request.basis, request.only_seen, bool(request.q), bool(request.diversity), bool(request.explore)


def for_user(loaded: LoadedDataset, user: str | None, options: ListOptions) -> Recommendations:
    """A list that is not logged."""
    return PendingList(loaded, user, options).make()


def for_page(loaded: LoadedDataset, page: PageRequest, recorder: Recorder) -> Page:
    """The rows are filled from the top, each without the items of those above and the pins of those below."""
    state, asker = loaded.state, query_of(loaded, page.user, page.history)
    rows = [_with_scenario(loaded, row) for row in page.rows]
    require_room_for_fields(sum(row.n for row in rows), max((row.fields for row in rows), key=len))
    listed, anchors, made = NO_INDICES, NO_INDICES, []
    for place, row in enumerate(page.rows):
        pins = (key for later in rows[place + 1 :] for key in later.pin if key not in rows[place].pin)
        plan_for = partial(
            _plan_row, loaded, row, excluded=np.append(listed, known_items(state, pins)), page_item=page.item
        )
        try:
            delivery = Delivery(loaded, recorder, page.user, row.scenario, preview=row.preview)
            made.append((delivery, own := _made(delivery, plan_for, asker, anchors)))
        except Problem as problem:
            raise type(problem)(f"In row {place + 1}: {problem.detail}") from None
        listed = np.append(listed, np.array([entry.item for entry in own.ranked], int))
        anchors = np.append(anchors, known_items(state, [own.reply["anchor"]["id"]] if "anchor" in own.reply else []))
    # Only now, since a page that fails was never served.
    return {"rows": [_logged(*each) for each in made]}


def for_users(loaded: LoadedDataset, request: BulkRequest, recorder: Recorder) -> list[UserList]:
    merged = with_scenario(loaded, request.scenario, request)
    if len(request.users) * merged.n > MAX_BULK_RESULTS:
        raise Invalid(f"One call gives at most {MAX_BULK_RESULTS:,} results. Ask for fewer, or export the lists.")
    require_room_for_fields(len(request.users) * merged.n, merged.fields)
    plan_for = cache(lambda variant: ListPlan(loaded, with_scenario(loaded, request.scenario, request, variant)))
    deliveries = [Delivery(loaded, recorder, user, request.scenario) for user in request.users]
    askers = [each.personalise(query_of(loaded, each.user)) for each in deliveries]
    if request.scenario in loaded.dataset.running_experiments:
        made = [_made(delivery, plan_for, asker) for delivery, asker in zip(deliveries, askers, strict=True)]
    else:
        (plan := plan_for("")).ranking.trials = recorder.memory.trials(loaded.dataset)
        made = [_Made(_reply(plan, query, ranked), ranked) for query, ranked in _many(plan, askers)]
    return [{"user": user, **reply} for user, reply in zip(request.users, map(_logged, deliveries, made), strict=True)]


def for_everyone(loaded: LoadedDataset, options: ListOptions) -> Iterator[tuple[str, list[Recommendation]]]:
    """These lists are not logged, so they have no exploration: nothing would be learned from it."""
    request = _with_scenario(loaded, options).model_copy(update={"explore": 0})
    plan, users = ListPlan(loaded, request), dict(loaded.state.user_index.index.items())
    lists = _many(plan, map(loaded.state.query, users.values()))
    return zip(users, (_results(plan, ranked) for _, ranked in lists), strict=True)


def _with_scenario(loaded: LoadedDataset, options: ListOptions | PageRow, variant: str = "") -> PageRow:
    """The options with their scenario's, and without the person who asks."""
    given = {name: getattr(options, name) for name in options.model_fields_set if name in vars(_BLANK)}
    return with_scenario(loaded, options.scenario, _BLANK.model_copy(update=given), variant)


def _plan_row(loaded: LoadedDataset, row: PageRow, variant: str, excluded: Ints, page_item: str | None) -> ListPlan:
    request = row if row.scenario is None else _with_scenario(loaded, row, variant)
    if request.item is None and page_item is not None:
        # A plain row stays the user's own. A scenario says for itself what it is based on.
        request = request.model_copy(update={"item": page_item, "based_on": request.basis})
    return ListPlan(loaded, request, row.cursor, excluded)


class _Made(NamedTuple):
    """A list that has yet to be logged."""

    reply: Any
    ranked: RankedList
    cursor: str = ""
    details: LogDetails | None = None


def _logged(delivery: Delivery, made: _Made) -> Recommendations:
    return cast(Recommendations, delivery.log(made.reply["model"], made.ranked, made.cursor, made.details) | made.reply)


def _made(
    delivery: Delivery, plan_for: Callable[[str], ListPlan], asker: Query, used_anchors: Ints = NO_INDICES
) -> _Made:
    asker, lists = delivery.personalise(asker), []
    for variant in delivery.variants:
        plan = plan_for(variant)
        state, query, plan.ranking.trials = plan.loaded.state, plan.query_for(asker, used_anchors), delivery.trials
        ranked = RankedList() if query is None or plan.missing else recommend(plan.model, query, state, plan.ranking)
        # Any list may need popularity, which takes a pass over all rows the first time.
        state.trend(state.policy.half_life)
        if plan.model and ranked and ranked[0].source == MODEL:
            _HAVE_SERVED.setdefault(plan.model, set()).add(_kind(plan.request))
        lists.append(_Made(_reply(plan, query, ranked), ranked, plan.cursor))
    return (
        lists[0]
        if len(lists) == 1
        else _interleaved(plan_for(delivery.variants[0]), delivery.variants, lists, asker.seed)
    )


def _interleaved(plan: ListPlan, variants: list[str], lists: list[_Made], seed: int) -> _Made:
    """The reply is the control's, with the mixed results."""
    first, second = lists
    ranked, teams = team_draft(first.ranked, second.ranked, plan.request.n, seed, plan.loaded.state)
    by_item = [{e.item: result for e, result in zip(each.ranked, each.reply["results"], strict=True)} for each in lists]
    results = [
        (by_item[0].get(e.item) or by_item[1][e.item])
        if team is None
        else by_item[team][e.item] | {"variant": variants[team]}
        for e, team in zip(ranked, teams, strict=True)
    ]
    has_more = first.ranked.has_more or second.ranked.has_more or len(by_item[0] | by_item[1]) > len(ranked)
    reply = {
        "model": "+".join(dict.fromkeys(each.reply["model"] for each in lists)),
        **{
            name: first.reply[name]
            for name in ("anchor", "note")
            if name in first.reply and (name == "anchor" or not ranked)
        },
        "results": results,
        **next_page(plan.loaded, plan.cursor, ranked, has_more),
    }
    details: LogDetails = {
        "sources": [r["source"] for r in results],
        "variants": [r.get("variant", "") for r in results],
    }
    return _Made(reply, ranked, plan.cursor, details)


def _many(plan: ListPlan, askers: Iterable[Query]) -> Iterator[tuple[Query | None, RankedList]]:
    queries, answerable = tee(None if plan.missing else plan.query_for(asker) for asker in askers)
    lists = recommend_many(plan.model, filter(None, answerable), plan.loaded.state, plan.ranking)
    return ((query, next(lists) if query else RankedList()) for query in queries)


def _results(plan: ListPlan, ranked: RankedList) -> list[Any]:
    model = plan.request.model
    return plan.formatter.listed([(e.item, e.score, model if e.source == MODEL else e.source) for e in ranked])


def _reply(plan: ListPlan, query: Query | None, ranked: RankedList) -> Any:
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
    return reply


def warm_up(loaded: LoadedDataset) -> None:
    """Has the kernels loaded and the live sums made, which the first caller would otherwise wait for."""
    state = loaded.state
    state.keep_trends(trend_keys(loaded.models.values(), state))
    for user in (None, next(iter(state.user_index.index), None)):
        for_user(loaded, user, ListOptions())
