"""Predicted ratings and scores for given pairs."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, NotRequired

import numpy as np
from pydantic import Field
from typing_extensions import TypedDict

from app.engine.predict import UNKNOWN_ITEM, predict
from app.engine.reasons import EXPLAINED_AT_ONCE
from app.engine.registry import AUTO
from app.service.lists.queries import query_of
from app.service.replies import Details, ReasonReply, ResultFormatter, WithFields, require_room_for_fields
from app.service.runtime.loaded import LoadedDataset
from app.values import Id, Strict

MAX_PAIRS = 20_000


class Pair(Strict):
    user: Id
    item: Id


class PredictionOptions(WithFields):
    model: str = AUTO
    explain: bool = False
    """Give each result its reasons."""


class UserPredictionOptions(PredictionOptions):
    item: Annotated[list[Id], Field(min_length=1, max_length=MAX_PAIRS)]
    """Repeat it for each item."""


class PredictionRequest(PredictionOptions):
    pairs: Annotated[list[Pair], Field(max_length=MAX_PAIRS)]


class PredictionReply(Details):
    user: str
    item: str
    score: float
    rating: float | None
    source: str
    reasons: NotRequired[list[ReasonReply]]


class Predictions(TypedDict):
    model: str
    results: list[PredictionReply]


def _add_ratings(loaded: LoadedDataset, user: str, item: str, reasons: list[ReasonReply]) -> None:
    """The user's rating of each item among the reasons, and each neighbor's rating of this item."""
    state = loaded.state
    for reason in reasons:
        if reason["kind"] in ("item", "neighbor") and (id_ := reason["id"]):
            rater, rated = (user, id_) if reason["kind"] == "item" else (id_, item)
            history = state.history(state.user_index.index.get(rater))
            if len(ratings := history.where(history.item == state.product_of(state.catalog.index[rated])).ratings):
                reason["rating"] = float(ratings[0])


def for_pairs(loaded: LoadedDataset, pairs: Sequence[tuple[str, str]], options: PredictionOptions) -> Predictions:
    state, model, formatter = loaded.state, loaded.scorer(options.model), ResultFormatter(loaded, options.fields)
    require_room_for_fields(len(pairs), options.fields)
    places = defaultdict(list)
    for place, (user, _) in enumerate(pairs):
        places[user].append(place)
    results: list[Any] = [None] * len(pairs)
    step = EXPLAINED_AT_ONCE if options.explain else MAX_PAIRS
    parts = ((user, own[start : start + step]) for user, own in places.items() for start in range(0, len(own), step))
    for user, asked in parts:
        items = [state.catalog.index.get(pairs[place][1], UNKNOWN_ITEM) for place in asked]
        scorer = model if user in state.user_index.index else None
        answers = predict(scorer, query_of(loaded, user), state, np.array(items), options.explain)
        for place, item, (score, rating, by_model, explanation) in zip(asked, items, answers, strict=True):
            values = {"score": score, "rating": rating, "source": options.model if by_model else "baseline"}
            named = (
                {"item": pairs[place][1], **values} if item == UNKNOWN_ITEM else formatter.item(item, "item", **values)
            )
            results[place] = {"user": user, **named}
            if options.explain:
                reasons = results[place]["reasons"] = formatter.reasons(
                    explanation, score if rating is None else rating
                )
                _add_ratings(loaded, *pairs[place], reasons if rating is not None else [])
    return {"model": options.model, "results": results}
