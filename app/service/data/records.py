"""Items and users: writing one, reading one, and browsing."""

from itertools import islice
from typing import Annotated, Any, NotRequired

from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app import list_ids
from app.artifacts.installation import Installation
from app.engine.data.catalog import Item, User
from app.engine.search.browsing import find_items, find_users
from app.errors import Invalid
from app.formats.attributes import MAX_VECTOR_LENGTH
from app.service.replies import MAX_N, Count, Cursor, Listing, page, titled
from app.service.runtime.loaded import LoadedDataset
from app.store import attributes, datasets, erasures, interactions, merges, records
from app.store.edit import editing
from app.values import MAX_NAMES, Attributes, Id, Side, Strict, Time, iso

# A value is checked when its attribute's type is known. The longest that any type takes is a vector.
AttributeValue = Annotated[Any, Field(json_schema_extra={"maxItems": MAX_VECTOR_LENGTH})]


class UserBody(Strict):
    # There is room to clear every attribute and to set as many new ones.
    attributes: Annotated[dict[Id, AttributeValue], Field(max_length=2 * MAX_NAMES)] | None = None
    """PUT replaces them all. PATCH sets those given, and null clears one."""


class ItemBody(UserBody):
    hidden: bool = False
    """This and the two times stay as they are when left out."""
    available_from: Time | None = None
    expires_at: Time | None = None


class MergeBody(Strict):
    guest: Id


class Merged(TypedDict):
    merged: int


class BrowseOptions(Strict):
    q: Annotated[str, Field(max_length=1000)] = ""
    """Text to search for. Items then come by relevance. A user's id must hold every word."""
    n: Count = 10
    cursor: Cursor = 0


class HistoryOptions(Strict):
    n: Count = MAX_N
    cursor: Cursor = 0


class Record(TypedDict):
    id: str
    title: NotRequired[str]
    attributes: Attributes


class ItemReply(Record):
    hidden: bool
    withdrawn: bool
    available_from: str | None
    expires_at: str | None


class UserReply(Record):
    mean: float | None
    ratings: int
    events: int


class HistoryRow(TypedDict):
    item: str
    title: NotRequired[str]
    type: str
    value: float
    time: str | None
    order: NotRequired[str]
    price: NotRequired[float]
    list_id: NotRequired[str]


def write(connection: Connection, name: str, side: Side, key: str, body: UserBody, replace: bool) -> None:
    """Writing an item brings it back if it was deleted."""
    with editing(connection, name, create=True) as edit:
        given, replaces_all = body.attributes or {}, replace and body.attributes is not None
        typed = attributes.typed(edit, side, given, replacing=key if replaces_all else None)
        state = body.model_dump(include=body.model_fields_set - {"attributes"})
        if isinstance(body, ItemBody):
            state |= {"deleted": False} | ({"withdrawn": False} if replace else {})
        records.set_attributes(edit, side, {key: typed}, replace=replaces_all, states={key: state})


def delete_item(connection: Connection, name: str, key: str, purge: bool) -> None:
    with editing(connection, name) as edit:
        records.delete_item(edit, key, purge)


def erase_user(connection: Connection, name: str, key: str) -> None:
    with editing(connection, name) as edit:
        erasures.record(edit, key, records.existing(edit, "users", key))
        records.erase_user(edit, key)
        # Snapshots and model files still hold the history.
        edit.calls_for_retraining()


def merge(connection: Connection, name: str, user: str, body: MergeBody) -> Merged:
    """An unknown guest has nothing to merge, so a retried call does no harm."""
    if body.guest == user:
        raise Invalid("A user cannot be merged into themselves. Name the guest's id.")
    with editing(connection, name) as edit:
        merges.record(edit, body.guest, user)
        return {"merged": records.merge_users(edit, body.guest, user)}


def _record(record: Item | User) -> Any:
    return {
        "id": record.key,
        **(titled(record.attributes) if isinstance(record, Item) else {}),
        "attributes": record.attributes,
    }


def item(loaded: LoadedDataset, key: str) -> ItemReply:
    found = loaded.item(key)
    times = {"available_from": iso(found.available_from), "expires_at": iso(found.expires_at)}
    reply: ItemReply = _record(found) | {"hidden": found.hidden, "withdrawn": found.withdrawn} | times
    return reply


def user(loaded: LoadedDataset, key: str) -> UserReply:
    position = loaded.user(key)
    history = loaded.state.stored_history(position)
    ratings = history.ratings
    counts = {"ratings": len(ratings), "events": len(history) - len(ratings)}
    mean = float(ratings.mean()) if len(ratings) else None
    reply: UserReply = _record(loaded.state.user_index.users[position]) | {"mean": mean} | counts
    return reply


def browse(loaded: LoadedDataset, side: Side, options: BrowseOptions) -> Listing[Record]:
    state, search = loaded.state, (options.q, options.cursor)
    matches = find_items(state.catalog, *search) if side == "items" else find_users(state.user_index, *search)
    found = list[tuple[int, Item | User]](islice(matches, options.n + 1))
    return page([_record(record) for _, record in found], options.n, found[-1][0] if found else 0)


def history(
    installation: Installation, loaded: LoadedDataset, key: str, options: HistoryOptions
) -> Listing[HistoryRow]:
    with installation.database.reading() as connection:
        rows = interactions.history(connection, loaded.dataset, loaded.user(key), options.cursor, options.n + 1)
        types = datasets.get(connection, loaded.dataset.name).event_types
    return page([history_row(row, types) for row in rows], options.n, options.cursor + options.n)


def history_row(row: Any, types: list[str]) -> Any:
    """A `HistoryRow` from a stored row and the dataset's types of event."""
    return (
        {"item": row.key, **titled(row.attributes), "type": types[row.type], "value": row.value, "time": iso(row.time)}
        | ({"order": row.order} if row.order else {})
        | ({} if row.price is None else {"price": row.price})
        | ({"list_id": list_ids.as_text(abs(row.list_id))} if row.list_id else {})
    )
