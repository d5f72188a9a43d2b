"""What a file does to items and users: it sets attributes, availability and titles, a batch at a time."""

from collections import defaultdict
from collections.abc import Container, Mapping
from typing import Any

from sqlalchemy import select

from app.errors import Conflict
from app.formats.batching import CELL_BYTES, RECORD_CELLS, bounded
from app.formats.rows import STATE_TYPES, RecordRows
from app.progress import Progress
from app.store import attributes, records, scans, tables
from app.store.edit import Edit
from app.values import Side, as_time


def set_attributes(edit: Edit, side: Side, rows: RecordRows, progress: Progress, leaving_out: Container[str]) -> int:
    """Returns how many of the items or users were there before."""
    known, keys, done = getattr(edit.dataset, side), [key for key in rows.attributes if key not in leaving_out], 0
    positions = edit.positions(side, keys)
    # A row is merged with what is stored for it, and either may be large.
    sizes = scans.sizes(edit.connection, edit.dataset, side, positions[positions < known].tolist())
    blanks = CELL_BYTES * (len(rows.types) + RECORD_CELLS)
    pairs = zip(keys, positions.tolist(), strict=True)
    for batch in bounded(pairs, lambda pair: rows.attributes.size(pair[0]) + sizes.get(pair[1], 0) + blanks):
        records.set_attributes(edit, side, {key: rows.attributes[key] for key, _ in batch})
        progress((done := done + len(batch)) / len(keys))
    return len(sizes)


def set_availability(edit: Edit, rows: RecordRows, known: int, snapshot: bool, force: bool) -> dict[str, int]:
    """Items in the file come back if they were deleted. `known` is the number of items before this file."""
    # A new item is available already, unless the file says otherwise.
    items = scans.states(edit.connection, edit.dataset, edit.dataset.items if rows.states else known)
    listed = [item for item in items[:known] if not (item.withdrawn or item.deleted)]
    absent = [i.position for i in listed if snapshot and i.key not in rows.attributes and i.key not in rows.rejected]
    if 2 * len(absent) > len(listed) and not force:
        raise Conflict(
            f"This snapshot would withdraw {len(absent):,} of {len(listed):,} items, so it may be cut short or have "
            "other ids. Nothing was stored. If it is meant, set force=true."
        )
    edit.touch("items", absent, withdrawn=True)
    changes, restored = defaultdict(list), 0
    for item in items:
        if item.key in rows.attributes:
            state: dict[str, Any] = {"deleted": False} | ({"withdrawn": False} if snapshot else {})
            for name, value in rows.states.get(item.key, {}).items():
                state[name] = bool(value) if STATE_TYPES[name] == "flag" else value and as_time(value)
            if change := tuple((name, value) for name, value in state.items() if getattr(item, name) != value):
                changes[change].append(item.position)
                restored += ("withdrawn", False) in change
    for change, positions in changes.items():
        edit.touch("items", positions, **dict(change))
    return {"withdrawn": len(absent), "restored": restored} if snapshot else {}


def hidden_items(edit: Edit) -> list[tuple[str, int]]:
    """Returns the id and the position of each hidden item."""
    items = tables.items.c
    query = select(items.key, items.position).where(items.dataset == edit.dataset.id, items.hidden)
    return [(key, position) for key, position in edit.connection.execute(query)]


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
