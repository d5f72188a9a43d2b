"""Listing the recent imports, and undoing one."""

from contextlib import suppress
from typing import Any, Literal

from typing_extensions import TypedDict

from app.artifacts import snapshots
from app.artifacts.installation import Installation
from app.errors import Forbidden, NotFound, Problem, reporting_full_disk
from app.service.data.import_reports import ImportResult
from app.service.data.imports import SNAPSHOT_FROM_ROWS
from app.service.replies import Listing
from app.store import datasets, imports, purges, refunds
from app.store.imports import KEPT_ENTRIES, KEPT_FOR, KEPT_IMPORTS, Import
from app.store.long_edits import long_edit
from app.store.undo import Undoing, changes_settings
from app.values import DAY, iso


class PastImport(TypedDict):
    id: str
    """The id of its job, if it came over HTTP."""
    status: Literal["done", "undone"]
    created_at: str | None
    undone_at: str | None
    reports: list[ImportResult]
    """One for each of its files."""


def _described(each: Import) -> PastImport:
    reports: Any = each.reports
    return {
        "id": each.id,
        "status": "undone" if each.undone_version else "done",
        "created_at": iso(each.created_at),
        "undone_at": iso(each.undone_at),
        "reports": reports,
    }


def recent(installation: Installation, name: str) -> Listing[PastImport]:
    with installation.database.reading() as connection:
        return {"results": list(map(_described, imports.recent(connection, datasets.get(connection, name))))}


def _named(kept: list[Import], id_: str) -> Import:
    if found := [each for each in kept if each.id == id_]:
        return found[0]
    raise NotFound(
        f"There is no import {id_!r} to undo in this dataset. An import is kept once it is stored, for "
        f"{KEPT_FOR // DAY} days, or until {KEPT_IMPORTS} have followed it or those have replaced {KEPT_ENTRIES:,} "
        "rows, users and items."
    )


def undo(installation: Installation, name: str, id_: str, may_retype: bool = True) -> PastImport:
    """Undoes an import, whole or not at all. One that has been undone already is left as it is."""
    database, superseded = installation.database, None
    with reporting_full_disk(), long_edit(database, name) as edit:
        connection, dataset, edits = edit.connection, edit.dataset, edit.dataset.row_edits
        own = _named(kept := imports.recent(connection, dataset), id_)
        if own.undone_version:
            return _described(own)
        if changes_settings(own) and not may_retype:
            raise Forbidden("This import changed an attribute's type. Undoing it needs a key with the scope 'admin'.")
        (undoing := Undoing(edit, own, kept)).run()
        if dataset.row_edits - edits > SNAPSHOT_FROM_ROWS:
            superseded, dataset.snapshot = dataset.snapshot, snapshots.write(installation.files, connection, dataset)
            dataset.snapshot_version = dataset.version
        edit.calls_for_retraining()
        with edit.publishing():
            reply = _described(imports.mark_undone(edit, own))
            refunds.forget(edit, own.version)
            purges.request(connection)
    installation.files.remove(superseded)
    # The undo stands either way.
    with suppress(Problem):
        imports.tidy(database, name)
        imports.forget_users(database, dataset, undoing.removed_users)
    return reply
