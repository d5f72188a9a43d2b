"""What a file does to the catalog besides setting attributes: availability, withdrawals and titles."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from app.errors import Conflict
from app.formats.rows import STATE_TYPES, RecordRows
from app.store import records
from app.store.edit import Edit
from app.values import as_time


def set_availability(edit: Edit, rows: RecordRows, known: int, snapshot: bool, force: bool) -> dict[str, int]:
    """Items in the file come back if they were deleted. `known` is the number of items before this file."""
    items = records.changed_items(edit.connection, edit.dataset, 0)
    listed = [item for item in items[:known] if not (item.withdrawn or item.deleted)]
    absent = [i.position for i in listed if snapshot and i.key not in rows.attributes and i.key not in rows.rejected]
    if 2 * len(absent) > len(listed) and not force:
        raise Conflict(
            f"This snapshot would withdraw {len(absent):,} of {len(listed):,} items, so it may be cut short or have "
            "other ids. Nothing was stored. If it is meant, set force=true."
        )
    edit.stamp("items", absent, withdrawn=True)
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
        edit.stamp("items", positions, **dict(change))
    return {"withdrawn": len(absent), "restored": restored} if snapshot else {}


def give_titles(edit: Edit, titles: Mapping[str, str]) -> int:
    """To the items that have none."""
    if edit.dataset.attribute_types["items"].setdefault("title", "text") != "text":
        return 0
    items = records.changed_items(edit.connection, edit.dataset, 0)
    untitled = (item.key for item in items if "title" not in item.attributes and not item.deleted)
    return len(
        records.set_attributes(edit, "items", {key: {"title": titles[key]} for key in untitled if key in titles})
    )
