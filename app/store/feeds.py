"""What a file does to items and users: it sets attributes, availability and titles, a batch at a time."""

from collections.abc import Collection, Container, Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, func, select

from app.errors import Conflict
from app.formats.batching import CELL_BYTES, RECORD_CELLS, bounded
from app.formats.rows import STATE_TYPES, STOCK_CORRECTION, RecordRows
from app.progress import Progress
from app.store import attributes, records, scans, tables
from app.store.datasets import Dataset
from app.store.edit import Edit, batches
from app.values import Side, as_time


def store(
    edit: Edit, side: Side, rows: RecordRows, progress: Progress, leaving_out: Container[str], snapshot: bool
) -> int:
    """Returns how many of the items or users were there before. Items in the file come back if they were deleted."""
    keys, done = [key for key in rows.attributes if key not in leaving_out], 0
    existing = list(edit.find(side, keys).values())
    positions = edit.positions(side, keys)
    # A row is merged with what is stored for it, and either may be large.
    sizes = scans.sizes(edit.connection, edit.dataset, side, existing)
    blanks = CELL_BYTES * (len(rows.types) + RECORD_CELLS)
    # In order of position, a step changes few pages.
    pairs = ((keys[k], positions.item(k)) for k in np.argsort(positions).tolist())
    for batch in bounded(pairs, lambda pair: rows.attributes.size(pair[0]) + sizes.get(pair[1], 0) + blanks):
        given = {key: rows.attributes[key] for key, _ in batch}
        states = {key: _state(rows, key, snapshot) for key in given} if side == "items" else {}
        records.amend(edit, side, [position for _, position in batch], given, states)
        progress((done := done + len(batch)) / len(keys))
    return len(existing)


def _state(rows: RecordRows, key: str, snapshot: bool) -> dict[str, Any]:
    state: dict[str, Any] = {"deleted": False, "withdrawn": False} if snapshot else {"deleted": False}
    for name, value in rows.states.get(key, {}).items():
        state[name] = bool(value) if STATE_TYPES[name] == "flag" else value and as_time(value)
    return state


def withdraw_absent(edit: Edit, rows: RecordRows, force: bool) -> dict[str, int]:
    """Withdraws the items that a snapshot leaves out. Returns their number, and that of those it will bring back."""
    imports = tables.imports.c
    oldest = edit.connection.scalar(select(func.min(imports.version)).where(imports.dataset == edit.dataset.id))
    absent, still_absent, listed, restored = [], [], 0, 0
    for position, key, version, withdrawn in scans.listed_items(edit.connection, edit.dataset):
        listed += not withdrawn
        if key in rows.attributes:
            restored += withdrawn and not _state(rows, key, snapshot=True)["withdrawn"]
        elif key not in rows.rejected and not withdrawn:
            absent.append(position)
        elif key not in rows.rejected and oldest and version >= oldest:
            # It is to stay withdrawn if the import that withdrew it is undone.
            still_absent.append(position)
    if 2 * len(absent) > listed and not force:
        raise Conflict(
            f"This snapshot would withdraw {len(absent):,} of {listed:,} items, so it may be cut short or have "
            "other ids. Nothing was stored. If it is meant, set force=true."
        )
    records.set_state(edit, absent + still_absent, withdrawn=True)
    return {"withdrawn": len(absent), "restored": restored}


def withdraw_newcomers(edit: Edit, rows: RecordRows) -> int:
    """Withdraws the items that this edit has created and the snapshot does not have. Returns their number."""
    items, version = tables.items.c, edit.dataset.version
    query = select(items.key, items.position).where(items.dataset == edit.dataset.id, items.version == version)
    created = edit.connection.execute(query.where(items.created_version == version, ~items.withdrawn))
    strangers = [position for key, position in created if key not in rows.attributes]
    records.set_state(edit, strangers, withdrawn=True)
    return len(strangers)


def hide_non_products(edit: Edit, names: Mapping[str, str]) -> Collection[str]:
    """Hides those of these items that exist, and returns their ids. This edit must have created them."""
    created, hidden = edit.find("items", list(names)), []
    for key, position in created.items():
        reasons = [records.NON_PRODUCT, records.UNSOLD] if names[key] == STOCK_CORRECTION else [records.NON_PRODUCT]
        hidden.append({"position": position, "hidden": True, "stamps": dict.fromkeys(reasons, edit.dataset.version)})
    records.put(edit, "items", hidden)
    return created


def _still_hidden(connection: Connection, dataset: Dataset, reason: str, *conditions: Any) -> dict[str, int]:
    """By id, the positions of the items that `hide_non_products` gave this stamp, and whose `hidden` nobody has set."""
    items = tables.items.c
    query = select(items.key, items.position, items.stamps).where(items.dataset == dataset.id, items.hidden)
    found = connection.execute(query.where(items.stamps.is_not(None), *conditions))
    return {key: position for key, position, stamps in found if reason in stamps and "hidden" not in stamps}


def hidden_as_unsold(connection: Connection, dataset: Dataset, keys: Sequence[str]) -> dict[str, int]:
    """By id, the positions of those of these items that are hidden since they had only stock corrections."""
    items, found = tables.items.c, dict[str, int]()
    for batch in batches(keys):
        found |= _still_hidden(connection, dataset, records.UNSOLD, items.key.in_(batch), ~items.deleted)
    return found


def show_non_products(edit: Edit, rows: RecordRows) -> dict[str, str]:
    """Shows the items of this file that `hide_non_products` hid, and returns their names by id.

    An item stays hidden if anyone has written its `hidden` since, or if the file does.
    """
    positions = [
        position
        for key, position in _still_hidden(edit.connection, edit.dataset, records.NON_PRODUCT).items()
        if key in rows.attributes and "hidden" not in rows.states.get(key, {})
    ]
    chosen = scans.chosen(edit.connection, edit.dataset, "items", positions)
    names = {item.key: str(item.attributes.get("title", item.key)) for batch in chosen for item in batch}
    records.set_state(edit, positions, hidden=False)
    return names


def give_titles(edit: Edit, titles: Mapping[str, str]) -> int:
    """Gives these titles, by id, to the items that have none."""
    if edit.dataset.attribute_types["items"].get("title", "text") != "text":
        return 0
    attributes.adopt(edit, "items", {"title": "text"}, may_retype=False)
    titled = 0
    for items in scans.chosen(edit.connection, edit.dataset, "items", list(edit.find("items", list(titles)).values())):
        untitled = (item.key for item in items if "title" not in item.attributes and not item.deleted)
        for batch in bounded(((key, titles[key]) for key in untitled), lambda pair: len(pair[1])):
            titled += len(records.set_attributes(edit, "items", {key: {"title": title} for key, title in batch}))
    return titled
