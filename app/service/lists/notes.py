"""Why a list is empty, or why popularity filled it."""

from app.engine.data.query import Query
from app.engine.data.state import DatasetState
from app.engine.models.base import Model
from app.engine.pipeline import POPULAR, RankingOptions
from app.engine.rerank.explore import EXPLORE
from app.engine.rerank.ranked import RankedList
from app.service.lists.planning import ListPlan


def note_for(plan: ListPlan, query: Query | None, ranked: RankedList) -> str | None:
    """A sentence or two, or None for a list that the model made by itself. Hidden items have no part in it."""
    if not ranked:
        return plan.missing or _why_none_eligible(plan.loaded.state, plan.ranking) or _why_empty(plan, query)
    if query and query.wants_repeats and plan.model is None:
        return f"These are in order of popularity, because the model {plan.request.model!r} has not been trained yet."
    # Popular items come after the model's, and before those that it advises against.
    sources = [entry.source for entry in ranked]
    if not (popular := sources.count(POPULAR)) or query is None:
        return None
    which = (
        "These are popular items"
        if popular + sources.count(EXPLORE) == len(ranked)
        else f"Popularity filled {popular} of the places"
    )
    return f"{which}, because {_why_popular(plan.request.model, plan.model, query)}."


def _why_empty(plan: ListPlan, query: Query | None) -> str:
    request, model = plan.request, plan.model
    if query is None:
        return "There is no favorite to start from: the history has no liked item that could be named."
    if query.wants_repeats:
        if not len(query.had):
            return "There is nothing to have again: the history has no purchase, and no rating that is a like."
        return "None of the items that the user has had is eligible."
    if request.q.strip():
        return "No eligible item matches the search."
    if model and model.lacking:
        return model.lacking
    if query.anchor is not None:
        if model is None:
            return f"The model {request.model!r} has not been trained yet."
        return f"The model {request.model!r} relates no eligible item to this one, by its history or its attributes."
    return "The user has had every item that could be listed. `include_seen` lists those too."


def _why_popular(name: str, model: Model | None, query: Query) -> str:
    if not len(query.evidence):
        if query.asker:
            return "the cart is empty: there is no known item in `history`"
        if len(query.events):
            return "no event in the history says anything for or against an item"
        return "there is no history to go on: no stored rating or event, and no known item in `history`"
    if model is None:
        return f"the model {name!r} has not been trained yet"
    if not len(query.liked):
        return "the history has nothing that was liked"
    return f"the model {name!r} found too few eligible items that relate to the history"


def _why_none_eligible(state: DatasetState, options: RankingOptions) -> str | None:
    if not (left := state.available(options.now)).any():
        return "No item is available: there are none, or all are hidden, expired or outside the dataset's filter."
    if options.candidates is not None:
        if not left[options.candidates].any():
            return "None of the candidates is an available item."
        if options.allowed is not None and not (left & options.allowed)[options.candidates].any():
            return "None of the candidates passes the filter."
    if options.allowed is not None and not (left & options.allowed).any():
        return "No available item passes the filter."
    if not options.eligible(state).any():
        return "Every item that could be listed is in `exclude`, or was in an earlier row or on an earlier page."
    return None
