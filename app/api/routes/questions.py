from collections.abc import Awaitable
from typing import Annotated

from fastapi import Query, Request, Response

from app.api.counting import counts_results
from app.api.outputs import json_response
from app.api.overload import Load
from app.api.routing import FOR_TOKENS, TheDataset, TheService, router
from app.service.lists import neighbors, predictions, profiles, recommendations, sets
from app.service.lists.neighbors import (
    AudienceOptions,
    AudienceReply,
    Comparison,
    ItemNeighborOptions,
    ItemNeighbors,
    NeighborOptions,
    Neighbors,
    SimilarityReply,
)
from app.service.lists.predictions import PredictionRequest, Predictions, UserPredictionOptions
from app.service.lists.profiles import ProfileOptions, ProfileReply
from app.service.lists.recommendations import Page, PendingList, Recommendations, UserList
from app.service.lists.requests import BulkRequest, GuestOptions, ListOptions, ListRequest, PageRequest
from app.service.lists.sets import MatrixFormat, MatrixRequest, ProximityReply, ProximityRequest, SimilarityMatrix
from app.service.replies import Listing
from app.values import Id

routes = router("Questions", changing="read", demo=True)


def _answer(request: Request, pending: PendingList) -> Awaitable[Recommendations]:
    load: Load = request.scope["state"]["load"]
    return load.on_loop(pending.make) if pending.is_quick() else load.on_thread(pending.make)


@routes.get("/users/{user}/recommendations", **FOR_TOKENS)
@counts_results()
async def recommend_for_user(
    service: TheService, request: Request, loaded: TheDataset, user: Id, query: Annotated[ListOptions, Query()]
) -> Recommendations:
    """The best items for a user. Popular items answer for an unknown user, and fill a list that is short."""
    return await _answer(request, PendingList(loaded, user, query, service.recorder))


@routes.get("/recommendations", **FOR_TOKENS)
@counts_results()
async def recommend_by_query(
    service: TheService, request: Request, loaded: TheDataset, query: Annotated[GuestOptions, Query()]
) -> Recommendations:
    """A list that needs no user, such as `scenario=trending`, or `scenario=similar` with an `item`."""
    return await _answer(request, PendingList(loaded, query.user, query, service.recorder))


@routes.post("/recommendations", **FOR_TOKENS)
@counts_results()
async def recommend(service: TheService, request: Request, loaded: TheDataset, body: ListRequest) -> Recommendations:
    """The best items for a user, a guest or a basket. The history is not stored."""
    return await _answer(request, PendingList(loaded, body.user, body, service.recorder, body.history))


@routes.post("/pages", **FOR_TOKENS)
@counts_results(lambda reply: reply["rows"])
def recommend_page(service: TheService, loaded: TheDataset, body: PageRequest) -> Page:
    """Several rows in one call, with no item in two of them."""
    return recommendations.for_page(loaded, body, service.recorder)


@routes.post("/recommendations/bulk")
@counts_results(lambda reply: reply["results"])
def recommend_in_bulk(service: TheService, loaded: TheDataset, body: BulkRequest) -> Listing[UserList]:
    """Many users' lists, in the order asked."""
    return {"results": recommendations.for_users(loaded, body, service.recorder)}


@routes.get("/items/{item}/audience")
def item_audience(loaded: TheDataset, item: Id, query: Annotated[AudienceOptions, Query()]) -> AudienceReply:
    """The users who are most likely to want an item."""
    return neighbors.audience(loaded, item, query)


@routes.get("/users/{user}/predictions")
@counts_results()
def predict_for_user(loaded: TheDataset, user: Id, query: Annotated[UserPredictionOptions, Query()]) -> Predictions:
    """How a user would rate these items."""
    return predictions.for_pairs(loaded, [(user, item) for item in query.item], query)


@routes.post("/predictions")
@counts_results()
def predict(loaded: TheDataset, body: PredictionRequest) -> Predictions:
    """Predictions for pairs of a user and an item, in the order asked."""
    return predictions.for_pairs(loaded, [(pair.user, pair.item) for pair in body.pairs], body)


@routes.get("/items/{item}/neighbors", **FOR_TOKENS)
def item_neighbors(
    service: TheService, loaded: TheDataset, item: Id, query: Annotated[ItemNeighborOptions, Query()]
) -> ItemNeighbors:
    """The items most like this one."""
    return neighbors.of_item(loaded, item, query, service.recorder)


@routes.get("/users/{user}/neighbors")
def user_neighbors(loaded: TheDataset, user: Id, query: Annotated[NeighborOptions, Query()]) -> Neighbors:
    """The users most like this one."""
    return neighbors.of_user(loaded, user, query)


@routes.get("/items/{a}/similarity/{b}")
def item_similarity(loaded: TheDataset, a: Id, b: Id, query: Annotated[Comparison, Query()]) -> SimilarityReply:
    """How alike two items are."""
    return neighbors.between_items(loaded, a, b, query)


@routes.get("/users/{a}/similarity/{b}")
def user_similarity(loaded: TheDataset, a: Id, b: Id, query: Annotated[Comparison, Query()]) -> SimilarityReply:
    """How alike two users are."""
    return neighbors.between_users(loaded, a, b, query)


@routes.get("/users/{user}/profile")
def user_profile(loaded: TheDataset, user: Id, query: Annotated[ProfileOptions, Query()]) -> ProfileReply:
    """What a user likes and dislikes, largest absolute weight first."""
    return profiles.of_user(loaded, user, query)


@routes.get("/items/{item}/profile")
def item_profile(loaded: TheDataset, item: Id, query: Annotated[ProfileOptions, Query()]) -> ProfileReply:
    """An item's features, as a model weighs them."""
    return profiles.of_item(loaded, item, query)


@routes.post("/similarities", response_model=SimilarityMatrix, responses={200: {"content": {"text/csv": {}}}})
def similarity_matrix(
    request: Request, loaded: TheDataset, body: MatrixRequest, query: Annotated[MatrixFormat, Query()]
) -> Response:
    """A plain measure between every two of up to 500 users or items."""
    matrix = sets.matrix(loaded, body)
    accepted = "csv" if "text/csv" in request.headers.get("accept", "") else "json"
    if (query.format or body.format or accepted) == "csv":
        return Response(sets.as_csv(matrix), media_type="text/csv")
    return json_response(matrix)


@routes.post("/proximity")
def proximity(loaded: TheDataset, body: ProximityRequest) -> ProximityReply:
    """How alike the items of one set are, or two sets are."""
    return sets.proximity(loaded, body)
