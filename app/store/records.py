"""Writing and reading items and users, with their typed attributes."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import Connection, Text, bindparam, cast, func, select

from app.engine.data.catalog import Item, User
from app.errors import NotFound
from app.store import bulk, factors, interactions, journal, planner, purges, scans, tables
from app.store.datasets import Dataset
from app.store.edit import RECORDS_IN_A_STEP, TABLES, Edit, batches
from app.values import Attributes, Side

# In a record's stamps, an attribute's name follows this mark. The stamp `NAMED` is that of the record as a whole.
ATTRIBUTE, NAMED = ".", ""
# An item has this stamp if the import of orders that created it hid it, as a line that is no product.
NON_PRODUCT = "non_product"
# It has this one too if the reason was that it had only stock corrections, so that a sale shows it.
UNSOLD = "unsold"


def unknown(side: Side, key: str) -> NotFound:
    return NotFound(f"There is no {side[:-1]} {key!r} in this dataset.")


@cache
def _reading(side: Side) -> Any:
    columns = TABLES[side].c
    chosen = (columns.dataset == bindparam("own"), columns.position.in_(bindparam("positions", expanding=True)))
    return select(TABLES[side]).where(*chosen)


def set_attributes(
    edit: Edit,
    side: Side,
    records: Mapping[str, Attributes],
    *,
    replace: bool = False,
    states: Mapping[str, Mapping[str, Any]] | None = None,
) -> list[int]:
    """Creates users or items as needed, and returns their positions. None clears an attribute.

    `states` holds, by id, columns of availability to set too. Each field that is written gets the edit's version as
    its stamp, even if its value stays the same, so that undoing an earlier import leaves it alone. A field with no
    stamp is as the record was created.
    """
    positions: list[int] = edit.positions(side, list(records)).tolist()
    amend(edit, side, positions, records, states or {}, replace)
    return positions


def _rows_at(edit: Edit, side: Side, positions: Sequence[int]) -> Iterator[Any]:
    for batch in batches(positions):
        yield from edit.connection.execute(_reading(side), {"own": edit.dataset.id, "positions": batch}).all()


def amend(
    edit: Edit,
    side: Side,
    positions: Sequence[int],
    records: Mapping[str, Attributes],
    states: Mapping[str, Mapping[str, Any]],
    replace: bool = False,
) -> None:
    """As `set_attributes`, where the records' positions are known."""
    version, changed, names = edit.dataset.version, [], TABLES[side].c.keys()
    for row in _rows_at(edit, side, positions):
        before = dict(zip(names, row, strict=True))
        given, state, old = records[before["key"]], states.get(before["key"], {}), before["attributes"]
        merged = given if replace else old | given
        values = {name: value for name, value in merged.items() if value is not None and value != []}
        after = before | {"attributes": values, **state}
        if after != before:
            after["version"] = version
            edit.dataset.item_edits += side == "items" and values != old
        if before["created_version"] != version:
            stamps = before["stamps"] or {}
            # Clearing an attribute that the record has never had needs no stamp.
            fields = [
                ATTRIBUTE + name
                for name in (old | given if replace else given)
                if name in values or name in old or ATTRIBUTE + name in stamps
            ]
            fields += [field for field in stamps if field.startswith(ATTRIBUTE)] if replace else []
            after["stamps"] = stamps | dict.fromkeys((NAMED, *fields, *state), version)
        if after != before:
            changed.append({name: after[name] for name in ("position", "attributes", "stamps", "version", *state)})
    for shape in {tuple(record) for record in changed}:
        put(edit, side, [record for record in changed if tuple(record) == shape])


def set_state(edit: Edit, positions: Sequence[int], **state: Any) -> None:
    """Sets these columns of the items' availability."""
    version = edit.dataset.version
    for rows in scans.chosen(edit.connection, edit.dataset, "items", positions):
        changed = []
        for row in rows:
            is_new = row.created_version == version
            stamps = row.stamps if is_new else (row.stamps or {}) | dict.fromkeys(state, version)
            is_same = all(getattr(row, name) == value for name, value in state.items())
            own = {"position": row.position, "stamps": stamps, "version": row.version if is_same else version}
            changed.append(own | state)
        put(edit, "items", changed)


def put(edit: Edit, side: Side, records: Sequence[Mapping[str, Any]]) -> None:
    """Stores columns of existing users or items. Each record has the same columns, and its position among them."""
    for batch in batches(records, RECORDS_IN_A_STEP):
        columns = {name: [each[name] for each in batch] for name in batch[0] if name not in ("dataset", "position")}
        for name in columns.keys() & {"attributes", "stamps"}:
            columns[name] = [None if value is None else orjson.dumps(value).decode() for value in columns[name]]
        positions, setting = [each["position"] for each in batch], ", ".join(f'"{name}" = ?' for name in columns)
        with edit.step():
            edit.keep(side, positions)
            chosen, places = planner.each_record(edit, side, positions)
            statement = f"UPDATE {side} SET {setting} WHERE {chosen}"
            bulk.for_each(edit.connection, statement, zip(*columns.values(), places, strict=True))


def write_attributes(edit: Edit, side: Side, attributes: Mapping[int, Attributes]) -> None:
    """Stores attributes in another form, as when a type changes. They keep their stamps."""
    version = edit.dataset.version
    put(edit, side, [{"position": at, "attributes": values, "version": version} for at, values in attributes.items()])
    if side == "items":
        edit.dataset.item_edits += len(attributes)


def existing(edit: Edit, side: Side, key: str) -> int:
    if key not in (found := edit.find(side, [key])):
        raise unknown(side, key)
    return found[key]


def delete_item(edit: Edit, key: str, purge: bool) -> None:
    """Marks an item as deleted. Its row stays, so that no later event revives it. `purge` also deletes its data."""
    position = existing(edit, "items", key)
    set_attributes(edit, "items", {key: {}}, replace=purge, states={key: {"deleted": True}})
    if purge:
        journal.forget_item(edit.connection, edit.dataset, position)
        interactions.remove_matching(edit, item=key, with_ratings=True)
        purges.request(edit.connection)


def erase_user(edit: Edit, key: str) -> None:
    """Deletes a user's data. A position with no key stays, from which other processes learn of the erasure."""
    position = existing(edit, "users", key)
    interactions.remove_matching(edit, user=key, with_ratings=True)
    factors.remove_user(edit, position)
    edit.touch("users", [position], key=None, attributes={}, stamps=None)
    journal.forget_users(edit.connection, edit.dataset, [position])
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
    own = found[user].attributes if user in found else {}
    lacking = {name: value for name, value in found[guest].attributes.items() if name not in own}
    [position] = set_attributes(edit, "users", {user: lacking})
    journal.follow_login(edit.connection, edit.dataset, found[guest].position, position)
    moved = interactions.copy_history(edit, found[guest].position, position)
    erase_user(edit, guest)
    return moved


# Built once, as it follows every write.
_CHANGED_ITEMS = select(*tables.items.c[Item._fields]).where(
    tables.items.c.dataset == bindparam("dataset"), tables.items.c.version > bindparam("since")
)
# The plus keeps the database from walking every position to have them in order.
_CHANGED_USERS = """
    SELECT position, key, CAST(attributes AS TEXT), key IS NULL AND basket IS NULL FROM users
    WHERE dataset = ? AND version > ? ORDER BY +position
"""


def changed_items(connection: Connection, dataset: Dataset, since: int) -> list[Item]:
    rows = connection.execute(_CHANGED_ITEMS, {"dataset": dataset.id, "since": since})
    return sorted(map(Item._make, rows), key=itemgetter(0))


def changed_items_length(connection: Connection, dataset: Dataset, since: int) -> int:
    """The characters in the attributes of `changed_items`."""
    lengths = _CHANGED_ITEMS.with_only_columns(func.sum(func.length(cast(tables.items.c.attributes, Text))))
    return int(connection.scalar(lengths, {"dataset": dataset.id, "since": since}) or 0)


def each_changed_user(connection: Connection, dataset: Dataset, since: int) -> Iterator[User]:
    """In order of position. Until the last, the connection takes no other statement."""
    for position, key, attributes, erased in bulk.rows(connection, _CHANGED_USERS, dataset.id, since):
        yield User(position, key, orjson.loads(attributes), bool(erased))


def changed_users(connection: Connection, dataset: Dataset, since: int) -> list[User]:
    return list(each_changed_user(connection, dataset, since))
