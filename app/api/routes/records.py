from typing import Annotated

from fastapi import Query

from app.api.routing import TheDataset, TheService, router
from app.service.data import personal, records
from app.service.data.personal import UserExport
from app.service.data.records import BrowseOptions, ItemBody, ItemReply, MergeBody, Merged, Record, UserBody, UserReply
from app.service.outcomes import people
from app.service.replies import Listing
from app.values import Id, Name, Strict

routes = router("Items and users", changing="write")


class ItemDeletion(Strict):
    purge: bool = False
    """Also delete the item's attributes, ratings and events."""


@routes.get("/items")
def list_items(loaded: TheDataset, query: Annotated[BrowseOptions, Query()]) -> Listing[Record]:
    """Browses or searches the catalog."""
    return records.browse(loaded, "items", query)


@routes.get("/items/{item}")
async def get_item(loaded: TheDataset, item: Id) -> ItemReply:
    """An item's attributes and availability."""
    return records.item(loaded, item)


@routes.put("/items/{item}")
async def put_item(service: TheService, dataset: Name, item: Id, body: ItemBody) -> ItemReply:
    """Creates an item, or replaces its attributes."""
    await service.write(records.write, dataset, "items", item, body, replace=True)
    return records.item(await service.loaded(dataset), item)


@routes.patch("/items/{item}")
async def patch_item(service: TheService, dataset: Name, item: Id, body: ItemBody) -> ItemReply:
    """Changes what is given, and leaves the rest."""
    await service.write(records.write, dataset, "items", item, body, replace=False)
    return records.item(await service.loaded(dataset), item)


@routes.delete("/items/{item}", status_code=204)
async def delete_item(service: TheService, dataset: Name, item: Id, query: Annotated[ItemDeletion, Query()]) -> None:
    """Takes an item out of every list. No event brings it back."""
    await service.write(records.delete_item, dataset, item, query.purge)


@routes.get("/users")
def list_users(loaded: TheDataset, query: Annotated[BrowseOptions, Query()]) -> Listing[Record]:
    """Browses or searches the users."""
    return records.browse(loaded, "users", query)


@routes.get("/users/{user}")
async def get_user(loaded: TheDataset, user: Id) -> UserReply:
    """A user's attributes and mean rating."""
    return records.user(loaded, user)


@routes.get("/users/{user}/export")
def export_user(service: TheService, dataset: Name, user: Id) -> UserExport:
    """Everything that is stored about a user, with their part of the list log."""
    return personal.export(service, dataset, user)


@routes.put("/users/{user}")
async def put_user(service: TheService, dataset: Name, user: Id, body: UserBody) -> UserReply:
    """Creates a user, or replaces their attributes."""
    await service.write(records.write, dataset, "users", user, body, replace=True)
    return records.user(await service.loaded(dataset), user)


@routes.patch("/users/{user}")
async def patch_user(service: TheService, dataset: Name, user: Id, body: UserBody) -> UserReply:
    """Changes the attributes that are given, and leaves the rest."""
    await service.write(records.write, dataset, "users", user, body, replace=False)
    return records.user(await service.loaded(dataset), user)


@routes.delete("/users/{user}", status_code=204)
async def erase_user(service: TheService, dataset: Name, user: Id) -> None:
    """Erases a user, with their attributes, ratings, events and logged lists."""
    await people.erase(service, dataset, user)


@routes.post("/users/{user}/merge")
async def merge_guest(service: TheService, dataset: Name, user: Id, body: MergeBody) -> Merged:
    """At login: moves a guest's stored history to this user, and erases the guest."""
    return await people.merge(service, dataset, user, body)
