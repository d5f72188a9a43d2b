"""Writing and reading items and users, with their typed attributes."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Table, bindparam, select, update

from app.engine.data.catalog import Item, User
from app.errors import NotFound
from app.store import factors, interactions, purges, tables
from app.store.datasets import Dataset
from app.store.edit import TABLES, Edit, batches
from app.values import Attributes, Side


def unknown(side: Side, key: str) -> NotFound:
    return NotFound(f"There is no {side[:-1]} {key!r} in this dataset.")


def set_attributes(edit: Edit, side: Side, records: Mapping[str, Attributes], *, replace: bool = False) -> list[int]:
    """Creates users or items as needed, and returns their positions. None clears an attribute."""
    positions: list[int] = edit.positions(side, list(records)).tolist()
    table, changed = TABLES[side], {}
    given = dict(zip(positions, records.values(), strict=True))
    for batch in batches(positions):
        chosen = (table.c.dataset == edit.dataset.id, table.c.position.in_(batch))
        for position, before in edit.connection.execute(select(table.c.position, table.c.attributes).where(*chosen)):
            merged = given[position] if replace else before | given[position]
            if (after := {name: value for name, value in merged.items() if value not in (None, [])}) != before:
                changed[position] = after
    write_attributes(edit, side, changed)
    return positions


def write_attributes(edit: Edit, side: Side, attributes: Mapping[int, Attributes]) -> None:
    table = TABLES[side]
    statement = update(table).where(table.c.dataset == edit.dataset.id, table.c.position == bindparam("at"))
    rows = [{"at": at, "attributes": values, "version": edit.dataset.version} for at, values in attributes.items()]
    for batch in batches(rows):
        edit.connection.execute(statement, batch)
    if side == "items":
        edit.dataset.item_edits += len(rows)


def existing(edit: Edit, side: Side, key: str) -> int:
    if key not in (found := edit.find(side, [key])):
        raise unknown(side, key)
    return found[key]


def delete_item(edit: Edit, key: str, purge: bool) -> None:
    """Marks an item as deleted. Its row stays, so that no later event revives it. `purge` also deletes its data."""
    edit.touch("items", [existing(edit, "items", key)], deleted=True, **({"attributes": {}} if purge else {}))
    if purge:
        interactions.remove_matching(edit, item=key, with_ratings=True)
        purges.request(edit.connection)


def erase_user(edit: Edit, key: str) -> None:
    """Deletes a user's data. A position with no key stays, from which other processes learn of the erasure."""
    position = existing(edit, "users", key)
    interactions.remove_matching(edit, user=key, with_ratings=True)
    factors.remove_user(edit, position)
    edit.touch("users", [position], key=None, attributes={})
    purges.request(edit.connection)


def merge_users(edit: Edit, guest: str, user: str) -> int:
    """The guest's rows become the user's, and so do attributes that the user lacks. Then the guest is erased."""
    users = tables.users.c
    query = select(users.key, users.position, users.attributes).where(
        users.dataset == edit.dataset.id, users.key.in_((guest, user))
    )
    found = {row.key: row for row in edit.connection.execute(query)}
    if guest not in found:
        # The guest may have been served lists all the same, to which the user's events can now be credited.
        edit.touch("users", [row.position for row in found.values()], rewritten_version=edit.dataset.version)
        return 0
    [position] = set_attributes(
        edit, "users", {user: found[guest].attributes | (found[user].attributes if user in found else {})}
    )
    moved = interactions.copy_history(edit, found[guest].position, position)
    erase_user(edit, guest)
    return moved


def _changed(table: Table, *columns: Any) -> Any:
    return select(*columns).where(table.c.dataset == bindparam("dataset"), table.c.version > bindparam("since"))


# Built once, as they follow every write.
_USERS = tables.users.c
_CHANGED_ITEMS = _changed(tables.items, *(tables.items.c[name] for name in Item._fields))
_CHANGED_USERS = _changed(
    tables.users, _USERS.position, _USERS.key, _USERS.attributes, _USERS.key.is_(None) & _USERS.basket.is_(None)
)


def _in_order(connection: Connection, query: Any, dataset: Dataset, since: int) -> list[Any]:
    # Sorted here: ORDER BY would make the database walk every position rather than the few versions.
    return sorted(connection.execute(query, {"dataset": dataset.id, "since": since}).all(), key=itemgetter(0))


def changed_items(connection: Connection, dataset: Dataset, since: int) -> list[Item]:
    return list(map(Item._make, _in_order(connection, _CHANGED_ITEMS, dataset, since)))


def changed_users(connection: Connection, dataset: Dataset, since: int) -> list[User]:
    return list(map(User._make, _in_order(connection, _CHANGED_USERS, dataset, since)))
