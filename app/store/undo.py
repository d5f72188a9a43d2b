"""Undoes an import: whatever still comes from it goes back to what its journal has, or is removed.

A row is the import's while it has one of the import's arrival numbers, and a field of a user or an item while it has
the import's stamp. What comes back may itself be from an import that has been undone, and then goes back further.
"""

from functools import reduce
from operator import getitem
from typing import Any

from sqlalchemy import select

from app.errors import Conflict, Invalid
from app.event_types import FREE_SLOT
from app.store import attributes, bulk, imports, interactions, journal, records, scans, tables
from app.store.datasets import DatasetSettings
from app.store.edit import BLANK_STATE, TABLES, Edit
from app.store.imports import Import
from app.store.records import ATTRIBUTE
from app.values import AttributeType, Side

SIDES: tuple[Side, ...] = ("users", "items")
_ENTRY = f"FROM replaced_interactions r WHERE r.write = ? AND {bulk.same_key('r', 'interactions')}"
_RESTORE = f"""
    UPDATE interactions SET (value, time, arrival, price, list_id) = (
        SELECT r.value, r.time, r.arrival, r.price, r.list_id {_ENTRY}
    ) WHERE {{}} AND EXISTS (SELECT 1 {_ENTRY})
"""


def changes_settings(undone: Import) -> bool:
    """Whether the import changed the type of an attribute, other than as any write may."""
    return any(
        (type_, undone.after["attribute_types"][side].get(name, type_)) not in ((type_, type_), ("flag", "number"))
        for side, types in undone.before["attribute_types"].items()
        for name, type_ in types.items()
    )


class Undoing:
    def __init__(self, edit: Edit, undone: Import, recent: list[Import]) -> None:
        self._edit, self._own = edit, undone
        # Every undone import, and those whose writes this one's journal may hold. Both begin with this one.
        self._undone = [undone, *(each for each in recent if each.undone_version)]
        self._chain = [undone, *(each for each in imports.with_journals(recent) if each.undone_version)]
        self._versions = {each.version for each in self._undone}
        # The positions of the users that it has removed.
        self.removed_users: list[int] = []

    def run(self) -> None:
        self._restore_rows()
        self._restore_settings()
        for side in SIDES:
            self._restore_records(side)
            self._restore_types(side)
        self._remove_event_types()

    def _restore_rows(self) -> None:
        edit, connection, dataset, own = self._edit, self._edit.connection, self._edit.dataset, self._own
        bulk.refresh_statistics(connection, journal.ROWS.name)
        for users in interactions.owners_of(connection, dataset.id, own.version, own.first_arrival, own.last_arrival):
            with edit.step():
                edit.touch("users", users, rewritten_version=dataset.version)
                for each in self._chain:
                    chosen = f'dataset = {dataset.id} AND "user" IN {bulk.listed(users)} '
                    chosen += f"AND arrival BETWEEN {each.first_arrival} AND {each.last_arrival}"
                    if edit.is_journaled:
                        journal.keep_rows(connection, dataset, f"FROM interactions stored WHERE {chosen}")
                    dataset.row_edits += bulk.changed(connection, _RESTORE.format(chosen), each.version, each.version)
                    dataset.row_edits += bulk.changed(connection, f"DELETE FROM interactions WHERE {chosen}")

    def _earlier(self, current: Any, *path: str) -> Any:
        """What the part of the configuration at this path goes back to. It stays unless this import made it so."""
        for each in self._chain:
            before, after = (reduce(getitem, path[:-1], part).get(path[-1]) for part in (each.before, each.after))
            # An attribute keeps its first type for as long as anything has it.
            if before != after == current and (before or path[0] == "settings"):
                current = before
            elif each is self._own:
                break
        return current

    def _restore_settings(self) -> None:
        dataset = self._edit.dataset
        current = imports.configuration(dataset)["settings"]
        earlier = {name: self._earlier(current.get(name), "settings", name) for name in DatasetSettings.model_fields}
        dataset.settings = DatasetSettings.model_validate({k: v for k, v in earlier.items() if v is not None})

    def _restore_records(self, side: Side) -> None:
        edit, connection, dataset, table = self._edit, self._edit.connection, self._edit.dataset, TABLES[side].c
        created = (table.version >= min(self._versions), table.created_version.in_(self._versions))
        is_there = ~table.removed if side == "items" else table.key.is_not(None) | table.basket.is_not(None)
        unowned = set(connection.scalars(select(table.position).where(table.dataset == dataset.id, is_there, *created)))
        unused = (
            unowned - self._in_use("user" if side == "users" else "item") - self._with_factors(side)
            if unowned
            else set()
        )
        positions = list(unowned.union(journal.positions(connection, dataset.id, side, self._own.version)))
        sizes = scans.sizes(connection, dataset, side, positions, self._own.version)
        for batch in scans.chosen(connection, dataset, side, positions, sizes):
            chosen, changed = [row.position for row in batch], []
            entries = [journal.records(connection, dataset, side, each.version, chosen) for each in self._chain]
            for row in batch:
                record = row._asdict()
                for each, own in zip(self._chain, entries, strict=True):
                    if row.position in own:
                        self._restore_fields(side, record, each, own[row.position])
                if row.position in unowned:
                    self._blank(side, record, row.position in unused)
                if record != row._asdict():
                    changed.append(record | {"version": dataset.version})
            records.put(edit, side, changed)
            dataset.item_edits += len(changed) if side == "items" else 0

    def _restore_fields(self, side: Side, record: dict[str, Any], undone: Import, before: Any) -> None:
        stamps, values = dict(record["stamps"] or {}), dict(record["attributes"])
        for field in [field for field, version in stamps.items() if version == undone.version]:
            if field in (before.stamps or {}):
                stamps[field] = before.stamps[field]
            else:
                del stamps[field]
            if field in BLANK_STATE:
                record[field] = getattr(before, field)
            elif field.startswith(ATTRIBUTE) and (name := field.removeprefix(ATTRIBUTE)) in before.attributes:
                values[name] = self._as_typed_now(side, before, name, undone.before["attribute_types"][side][name])
            elif field.startswith(ATTRIBUTE):
                values.pop(name, None)
        in_order = {name: values[name] for name in before.attributes if name in values} | values
        record |= {"stamps": stamps or None, "attributes": in_order}

    def _as_typed_now(self, side: Side, before: Any, name: str, then: AttributeType) -> Any:
        if (type_ := self._edit.dataset.attribute_types[side].setdefault(name, then)) == then:
            return before.attributes[name]
        try:
            return attributes.converted(before.key, before.attributes, {name: type_})[name]
        except Invalid:
            raise Conflict(
                f"{name!r} has become {type_} since, which the earlier value of {before.key!r} does not fit. Nothing "
                f"was undone. Make it {then} again with {attributes.SETTING[side]} in the settings."
            ) from None

    def _blank(self, side: Side, record: dict[str, Any], is_unused: bool) -> None:
        """Takes from a record all that it was created with. If nothing else needs the record, it is removed."""
        stamps = record["stamps"] or {}
        record["attributes"] = {k: value for k, value in record["attributes"].items() if ATTRIBUTE + k in stamps}
        if side == "items":
            record |= {field: value for field, value in BLANK_STATE.items() if field not in stamps}
        # That a snapshot has left an item out is no reason to keep it.
        if is_unused and stamps.keys() <= {"withdrawn", records.NON_PRODUCT, records.UNSOLD}:
            gone = {"key": None, "basket": None} if side == "users" else {"deleted": True, "removed": True}
            record |= gone | {"stamps": None}
            self.removed_users += [record["position"]] if side == "users" else []

    def _in_use(self, column: str) -> set[int]:
        """The values that this column has in the rows of the users who have changed since the first undone import."""
        query = f"""
            SELECT DISTINCT "{column}" FROM interactions
            WHERE dataset = ? AND "user" IN (SELECT position FROM users WHERE dataset = ? AND version >= ?)
        """
        dataset = self._edit.dataset.id
        return {value for (value,) in bulk.rows(self._edit.connection, query, dataset, dataset, min(self._versions))}

    def _with_factors(self, side: Side) -> set[int]:
        table = tables.factors.c
        query = select(table.position).where(table.dataset == self._edit.dataset.id, table.side == side)
        return set(self._edit.connection.scalars(query))

    def _restore_types(self, side: Side) -> None:
        edit = self._edit
        known, declared = edit.dataset.attribute_types[side], edit.dataset.declared_attributes[side]
        for name in known.keys() - (set(declared) - set(self._own.after["declared_attributes"][side])):
            if (earlier := self._earlier(known[name], "attribute_types", side, name)) != known[name]:
                attributes.retype_back(edit, side, name, earlier, self._own.version)
        added = {
            name
            for each in self._undone
            for name in each.after["attribute_types"][side].keys() - each.before["attribute_types"][side].keys()
        }
        attributes.drop_unused(edit, side, added)

    def _remove_event_types(self) -> None:
        known = self._edit.dataset.event_types
        added = {name for each in self._undone for name in {*each.after["event_types"]} - {*each.before["event_types"]}}
        if added.intersection(known):
            used = self._in_use("type")
            known[:] = [FREE_SLOT if name in added and k not in used else name for k, name in enumerate(known)]
