from typing import Annotated

from fastapi import Query, Request

from app.api.routing import FOR_TOKENS, NOT_FOR_DEMO, TheDataset, TheService, router
from app.service.data import events, records
from app.service.data.events import Deleted, EventChoice, Events, RatingBody, RatingReply, Stored
from app.service.data.records import HistoryOptions, HistoryRow
from app.service.outcomes import impressions
from app.service.replies import Listing
from app.values import Id, Name

routes = router("Ratings and events", changing="write", demo=True)


@routes.put("/users/{user}/ratings/{item}", responses={409: {}}, **FOR_TOKENS)
async def put_rating(
    service: TheService, request: Request, dataset: Name, user: Id, item: Id, body: RatingBody
) -> RatingReply:
    """Stores a rating, in place of any that this user gave this item before."""
    return await events.rate(service.single_events, dataset, user, item, body, request.scope["caller"].token)


@routes.post("/events", **FOR_TOKENS)
async def add_events(service: TheService, request: Request, dataset: Name, body: Events) -> Stored:
    """Stores all of these events, or none. Impressions go to the list log."""
    token, reply = request.scope["caller"].token, Stored(stored=0)
    others, shown = await impressions.take_out(service, dataset, body)
    if events.may_join_singles(others):
        reply = (await service.single_events.submit(dataset, events.Single(others[0], token))).reply
    elif others:
        reply = await service.write(events.add, dataset, others, token)
    if shown:
        await impressions.record(service, shown)
        reply["stored"] += len(shown)
    return reply


@routes.delete("/users/{user}/ratings/{item}", status_code=204, **FOR_TOKENS)
async def delete_rating(service: TheService, dataset: Name, user: Id, item: Id) -> None:
    """Takes a rating back."""
    await service.write(events.unrate, dataset, user, item)


@routes.delete("/events", **NOT_FOR_DEMO)
async def delete_events(service: TheService, dataset: Name, query: Annotated[EventChoice, Query()]) -> Deleted:
    """Deletes the events and the impressions that match all of the parameters."""
    shown = await impressions.remove(service, dataset, query)
    return {"deleted": shown + (await service.write(events.remove, dataset, query))["deleted"]}


@routes.get("/users/{user}/history")
def user_history(
    service: TheService, loaded: TheDataset, user: Id, query: Annotated[HistoryOptions, Query()]
) -> Listing[HistoryRow]:
    """A user's ratings and events, newest first."""
    return records.history(service.installation, loaded, user, query)
