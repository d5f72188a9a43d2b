"""What the rows of an import's files do to a dataset."""

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy import Connection

from app.artifacts import snapshots
from app.artifacts.files import Files
from app.formats.options import ImportOptions
from app.formats.rows import InteractionRows, Kind, RecordRows, Refund, Report
from app.progress import Progress
from app.service.data import refunded_lines, shop_files
from app.service.data.events import how_counted
from app.service.data.import_reports import Result
from app.store import attributes, erasures, event_ids, event_types, feeds, interactions, records
from app.store.datasets import Dataset
from app.store.edit import Edit
from app.store.interactions import Newcomers
from app.values import Side


def _new_non_products(connection: Connection, dataset: Dataset, report: Report) -> dict[str, str]:
    """An item that exists is left as it is, so one that was made available is not hidden again."""
    existing = Edit(connection, dataset).find("items", list(report.non_products))
    return {key: name for key, name in report.non_products.items() if key not in existing}


class Storing:
    """Stores the files of one import, one after another."""

    def __init__(self, edit: Edit, options: ImportOptions, skip_interactions: bool, may_retype: bool) -> None:
        self._may_retype = may_retype
        self._edit, self._options, self._skip_interactions = edit, options, skip_interactions
        self._catalog: RecordRows | None = None
        # To be stored when the import is published.
        self.refunds: list[Refund] = []
        # The users who had no rows before the last file of rows. The snapshot need not read theirs back.
        self._newcomers: Callable[[], Newcomers] | None = None

    def store(self, kind: Kind, rows: InteractionRows | RecordRows, report: Report, progress: Progress) -> Result:
        """Stores one file, and returns the counts for its report."""
        edit, dataset = self._edit, self._edit.dataset
        if isinstance(rows, InteractionRows):
            if self._skip_interactions:
                return foreseen(edit.connection, dataset, rows, report, self._options)
            non_products = _new_non_products(edit.connection, dataset, report)
            rows = refunded_lines.less_known_refunds(edit.connection, dataset, rows, report, self._options)
            self.refunds += refunded_lines.void_undone(edit, report, self._options.event_type)
            sold = shop_files.sold_at_last(edit.connection, dataset, rows, report)
            records.set_state(edit, list(sold.values()), hidden=False)
            stored = interactions.store(edit, rows, progress, whole_orders=True)
            self._newcomers = stored.newcomers
            return {
                "stored": stored.written,
                "replaced": stored.replaced,
                "outdated": stored.outdated,
                "duplicates": int(stored.duplicates.sum()),
                "erased": int(stored.erased.sum()),
                "new_event_types": how_counted(dataset, stored.new_types),
                "hidden": self._hide(non_products),
                "unhidden": {key: rows.titles.get(key, key) for key in sold},
            } | ({"titled": feeds.give_titles(edit, rows.titles)} if rows.titles else {})
        side: Side = "items" if kind == "items" else "users"
        counts: Result = {}
        if snapshot := side == "items" and self._options.mode == "snapshot":
            self._catalog, counts = rows, feeds.withdraw_absent(edit, rows, self._options.force)
        unhidden = feeds.show_non_products(edit, rows) if side == "items" else {}
        attributes.adopt(edit, side, rows.types, self._may_retype)
        gone = erasures.still_gone(edit, list(rows.attributes)) if side == "users" else set()
        replaced = feeds.store(edit, side, rows, progress, leaving_out=gone, snapshot=snapshot)
        if side == "items":
            shop_files.group_variants(edit, report)
        return {
            "replaced": replaced,
            "stored": len(rows) - len(gone),
            "erased": len(gone),
            "unhidden": unhidden,
        } | counts

    def _hide(self, non_products: dict[str, str]) -> dict[str, str]:
        """Returns those that were hidden. One that only erased users had ordered was never created."""
        created = feeds.hide_non_products(self._edit, non_products)
        return {key: name for key, name in non_products.items() if key in created}

    def withdraw_newcomers(self, results: list[Result]) -> None:
        """A snapshot is the whole catalog. What only the orders beside it name, such as a fee, is not in it."""
        if self._catalog is not None:
            strangers = feeds.withdraw_newcomers(self._edit, self._catalog)
            next(result for result in results if result["kind"] == "items")["withdrawn"] += strangers

    def snapshot(self, files: Files) -> str:
        newcomers = self._newcomers() if self._newcomers else None
        # This frees the file's rows.
        self._newcomers = None
        return snapshots.write(files, self._edit.connection, self._edit.dataset, newcomers)


def foreseen(
    connection: Connection, dataset: Dataset, rows: InteractionRows, report: Report, options: ImportOptions
) -> Result:
    """What can be told of the rows without storing them."""
    rows = refunded_lines.less_known_refunds(connection, dataset, rows, report, options)
    erased, duplicates = erasures.old_rows(connection, dataset, rows), 0
    stored = len(rows) - int(erased.sum())
    if rows.id is not None:
        sifted = event_ids.sift(connection, dataset, kept := rows.where(~erased), whole_orders=True)
        duplicates = int(sifted.duplicates.sum())
        stored = len(replace(kept, time=sifted.time, id=None).where(~sifted.duplicates).merged())
    names = dict.fromkeys(event_types.spelled_as_known(dataset.event_types, rows.type.names))
    new_types = how_counted(dataset, (name for name in names if name not in dataset.event_types))
    sold = shop_files.sold_at_last(connection, dataset, rows, report)
    return {
        "stored": stored,
        "replaced": None,
        "duplicates": duplicates,
        "erased": int(erased.sum()),
        "new_event_types": new_types,
        "hidden": _new_non_products(connection, dataset, report),
        "unhidden": {key: rows.titles.get(key, key) for key in sold},
    }
