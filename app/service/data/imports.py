"""Loading files. They are read outside the write lock, and then stored in one transaction: whole or not at all."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NotRequired

from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.artifacts import snapshots
from app.artifacts.files import Files
from app.artifacts.installation import Installation
from app.engine.data.interactions import Interactions
from app.errors import DiskFull, Invalid, Problem, reporting_full_disk
from app.event_types import FREE_SLOT
from app.formats.non_products import may_name_a_non_product
from app.formats.options import ImportOptions
from app.formats.rows import InteractionRows, Kind, RecordRows, Report
from app.formats.scratch import unpacking_in
from app.progress import Progress, within
from app.service.data import shop_files
from app.service.data.events import Counting, how_counted
from app.store import (
    attributes,
    bulk,
    datasets,
    erasures,
    event_ids,
    event_types,
    feeds,
    imports,
    interactions,
    records,
    scans,
)
from app.store import jobs as job_rows
from app.store.datasets import Dataset
from app.store.edit import Edit, editing
from app.store.jobs import Job
from app.values import DEFAULT_EVENT, RATING, Side

# An import of more rows than this writes a snapshot too, so that no request has to read them back from the database.
SNAPSHOT_FROM_ROWS = 5000
Result = dict[str, Any]
WARNINGS = {
    "outdated": "{:,} of the ratings are older than the stored ones, which stay.",
    "duplicates": "{:,} of the rows have an event id that has been seen, and were left out.",
    "erased": "{:,} of the rows are of erased users, and are not dated after the erasure. They were left out.",
}
# Each of these is followed by the ids and names of the items.
ITEM_WARNINGS = {
    "hidden": "These order lines are no products, so they come in hidden: {}. "
    'To have one listed, send {{"hidden": false}} to PATCH /v1/datasets/DATASET/items/ID, or import a file of items '
    "that has it.",
    "unhidden": "These were hidden as order lines that are no products, and are shown again since this file has "
    "them: {}. To keep one hidden, give the file a `hidden` column.",
}
ITEMS_NAMED = 100
LEFT_OUT_IF_NONE = (*WARNINGS, *ITEM_WARNINGS, "new_event_types")


class ImportResult(TypedDict):
    """`read` is the sum of `stored`, `merged` and `rejected`."""

    kind: Kind
    filename: str
    read: int
    stored: int
    merged: int
    rejected: int
    replaced: int | None
    outdated: NotRequired[int]
    """Of the merged rows, the ratings that are older than the stored ones."""
    duplicates: NotRequired[int]
    """Of the merged rows, those whose event id has been seen."""
    erased: NotRequired[int]
    """Of the rejected rows, those that would have brought an erased user back."""
    new_event_types: NotRequired[dict[str, Counting]]
    hidden: NotRequired[dict[str, str]]
    """By id, the names of the new items that came in hidden, since they are postage, fees or the like."""
    unhidden: NotRequired[dict[str, str]]
    """By id, the names of such items that a file of items has made available."""
    titled: NotRequired[int]
    withdrawn: NotRequired[int]
    restored: NotRequired[int]
    warnings: list[str]
    rejections: list[str]
    understood: dict[str, Any]


@dataclass(frozen=True)
class ImportFile:
    kind: Kind
    path: Path
    filename: str


def load(
    installation: Installation,
    name: str,
    sources: Sequence[ImportFile],
    options: ImportOptions,
    progress: Progress,
    job: Job | None = None,
    may_retype: bool = True,
) -> list[Result]:
    """`may_retype` is whether a file's headings may change the types of attributes, which are settings."""
    # Rows wait in the scratch folder from when they are read until they are stored.
    with reporting_full_disk(), unpacking_in(installation.locks.scratch()):
        return _load(installation, name, sources, options, progress, job, may_retype)


def _load(
    installation: Installation,
    name: str,
    sources: Sequence[ImportFile],
    options: ImportOptions,
    progress: Progress,
    job: Job | None,
    may_retype: bool,
) -> list[Result]:
    if options.mode == "snapshot" and [source.kind for source in sources].count("items") != 1:
        raise Invalid("mode=snapshot takes one file of items, which is the whole catalog.")
    with installation.database.reading() as connection:
        known = datasets.find(connection, name) or Dataset(0, name)
    shares = [source.path.stat().st_size + 1 for source in sources]

    def part(k: int, start: float, end: float) -> Progress:
        return within(within(progress, start, end), sum(shares[:k]) / sum(shares), sum(shares[: k + 1]) / sum(shares))

    files = [_read(source, known, options, part(k, 0, 0.3)) for k, source in enumerate(sources)]
    for rows, report in files:
        report.warnings += _under_another_type(rows, known)
    _spare_listed_items(sources, files)
    with installation.database.reading() as connection:
        shop_files.warn_of_other_ids(connection, name, [source.kind for source in sources], files)
    large = sum(len(rows) for rows, _ in files if isinstance(rows, InteractionRows)) > SNAPSHOT_FROM_ROWS
    if options.dry_run and large and all(isinstance(rows, InteractionRows) for rows, _ in files):
        with installation.database.reading() as connection:
            return [
                _result(source, rows, report, _foreseen(connection, known, rows, report))
                for source, (rows, report) in zip(sources, files, strict=True)
                if isinstance(rows, InteractionRows)
            ]

    superseded = None
    with _giving_space_back(installation) as written, installation.database.writing() as connection:
        if job:
            job_rows.require_running(connection, job)
        with editing(connection, name, create=True) as edit:
            edit.is_journaled, before = True, imports.configuration(edit.dataset)
            storing, dataset = _Storing(edit, options, options.dry_run and large, may_retype), edit.dataset
            results = [
                _result(source, rows, report, storing.store(source.kind, rows, report, part(k, 0.3, 0.9)))
                for k, (source, (rows, report)) in enumerate(zip(sources, files, strict=True))
            ]
            storing.withdraw_newcomers(results)
            files.clear()
            if large and not options.dry_run:
                bulk.refresh_statistics(connection)
                superseded, dataset.snapshot = dataset.snapshot, storing.snapshot(installation.files)
                dataset.snapshot_version = dataset.version
                written.append(dataset.snapshot)
            dataset.is_demo = False
            edit.calls_for_retraining()
            imports.record(edit, job.id if job else secrets.token_hex(8), results, before)
        if options.dry_run:
            connection.rollback()
        elif job:
            job_rows.finish(connection, job, results[0])
    installation.files.remove(superseded)
    # The import stands either way, and the next one tidies up too.
    with suppress(Problem):
        imports.tidy(installation.database, name)
    return results


@contextmanager
def _giving_space_back(installation: Installation) -> Iterator[list[str]]:
    """An import that fills the disk must not keep it full. Yields a list for the folders that it writes."""
    written: list[str] = []
    try:
        yield written
    except DiskFull:
        for name in written:
            installation.files.remove(name)
        with suppress(DiskFull):
            installation.database.empty_log()
        raise


def _read(
    source: ImportFile, known: Dataset, options: ImportOptions, progress: Progress
) -> tuple[InteractionRows | RecordRows, Report]:
    # The readers bring in large libraries, which a server that imports nothing need not load.
    from app.formats.interactions import read_interactions
    from app.formats.records import read_records

    kind, path, filename = source.kind, source.path, source.filename
    if kind == "items" or kind == "users":
        described, report = read_records(path, filename, kind, options, known.attribute_types[kind], progress)
        # The next file of this import must agree with this one.
        known.attribute_types[kind].update(described.types)
        return described, report
    rows, report = read_interactions(path, filename, kind, options, known.settings.scale, progress)
    return rows.merged(), report


def _under_another_type(rows: InteractionRows | RecordRows, known: Dataset) -> list[str]:
    """One export may have been loaded with `event_type`, and the next without."""
    if not isinstance(rows, InteractionRows) or not rows.order.names:
        return []
    new = set(event_types.spelled_as_known(known.event_types, rows.type.names))
    old = set(known.event_types) - {RATING, FREE_SLOT}
    if not old or new & old or DEFAULT_EVENT not in new | old:
        return []
    return [
        f"These orders have the type {', '.join(sorted(new))}, and the stored events {', '.join(sorted(old))}. "
        "A line that is stored under two types counts twice: give every export the same event_type."
    ]


def _spare_listed_items(
    sources: Sequence[ImportFile], files: Sequence[tuple[InteractionRows | RecordRows, Report]]
) -> None:
    """What a file of items has is a product, whatever the orders in the same import call it."""
    for source, (rows, _) in zip(sources, files, strict=True):
        if source.kind == "items" and isinstance(rows, RecordRows):
            for _, report in files:
                found = report.non_products.items()
                report.non_products = {
                    key: name for key, name in found if key not in rows.attributes and key not in rows.rejected
                }


def _new_non_products(connection: Connection, dataset: Dataset, report: Report) -> dict[str, str]:
    """An item that exists is left as it is, so one that was made available is not hidden again."""
    existing = Edit(connection, dataset).find("items", list(report.non_products))
    return {key: name for key, name in report.non_products.items() if key not in existing}


class _Storing:
    def __init__(self, edit: Edit, options: ImportOptions, skip_interactions: bool, may_retype: bool) -> None:
        self._may_retype = may_retype
        self._edit, self._options, self._skip_interactions = edit, options, skip_interactions
        self._catalog: RecordRows | None = None
        # While one file is all that the dataset holds, its rows need not be read back for the snapshot.
        self._every_row: Callable[[], Interactions] | None = None

    def store(self, kind: Kind, rows: InteractionRows | RecordRows, report: Report, progress: Progress) -> Result:
        """Returns counts of what it did."""
        edit, dataset = self._edit, self._edit.dataset
        if isinstance(rows, InteractionRows):
            if self._skip_interactions:
                return _foreseen(edit.connection, dataset, rows, report)
            non_products = _new_non_products(edit.connection, dataset, report)
            shop_files.void_undone(edit, report, self._options.event_type)
            before = interactions.are_stored(edit.connection, dataset)
            stored = interactions.store(edit, rows, progress, whole_orders=True)
            self._every_row = None if before else stored.as_histories
            return {
                "stored": stored.written,
                "replaced": stored.replaced,
                "outdated": stored.outdated,
                "duplicates": int(stored.duplicates.sum()),
                "erased": int(stored.erased.sum()),
                "new_event_types": how_counted(dataset, stored.new_types),
                "hidden": self._hide(non_products),
            } | ({"titled": feeds.give_titles(edit, rows.titles)} if rows.titles else {})
        side: Side = "items" if kind == "items" else "users"
        counts: Result = {}
        if snapshot := side == "items" and self._options.mode == "snapshot":
            self._catalog, counts = rows, feeds.withdraw_absent(edit, rows, self._options.force)
        unhidden = self._unhide(rows) if side == "items" else {}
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
        created = self._edit.find("items", list(non_products))
        records.set_state(self._edit, list(created.values()), hidden=True)
        return {key: name for key, name in non_products.items() if key in created}

    def _unhide(self, rows: RecordRows) -> dict[str, str]:
        """Shows the items of this file that an import of orders has hidden, and returns their names by id.

        Such an item is known by having no attribute but a title, and a title or an id such as `Postage`.
        """
        edit, found = self._edit, {}
        hidden = [
            position
            for key, position in feeds.hidden_items(edit)
            if key in rows.attributes and "hidden" not in rows.states.get(key, {})
        ]
        for items in scans.chosen(edit.connection, edit.dataset, "items", hidden):
            for item in items:
                name = str(item.attributes.get("title", item.key))
                if item.attributes.keys() <= {"title"} and any(map(may_name_a_non_product, (name, item.key))):
                    found[item.key] = name
        records.set_state(edit, list(edit.find("items", list(found)).values()), hidden=False)
        return found

    def withdraw_newcomers(self, results: list[Result]) -> None:
        """A snapshot is the whole catalog. What only the orders beside it name, such as a fee, is not in it."""
        if self._catalog is not None:
            strangers = feeds.withdraw_newcomers(self._edit, self._catalog)
            next(result for result in results if result["kind"] == "items")["withdrawn"] += strangers

    def snapshot(self, files: Files) -> str:
        if self._every_row:
            return snapshots.save(files, self._edit.connection, self._edit.dataset, self._every_row())
        return snapshots.write(files, self._edit.connection, self._edit.dataset)


def _foreseen(connection: Connection, dataset: Dataset, rows: InteractionRows, report: Report) -> Result:
    """What can be told of the rows without storing them."""
    erased, duplicates = erasures.old_rows(connection, dataset, rows), 0
    stored = len(rows) - int(erased.sum())
    if rows.id is not None:
        sifted = event_ids.sift(connection, dataset, kept := rows.where(~erased), whole_orders=True)
        duplicates = int(sifted.duplicates.sum())
        stored = len(replace(kept, time=sifted.time, id=None).where(~sifted.duplicates).merged())
    names = dict.fromkeys(event_types.spelled_as_known(dataset.event_types, rows.type.names))
    new_types = how_counted(dataset, (name for name in names if name not in dataset.event_types))
    return {
        "stored": stored,
        "replaced": None,
        "duplicates": duplicates,
        "erased": int(erased.sum()),
        "new_event_types": new_types,
        "hidden": _new_non_products(connection, dataset, report),
    }


def _listed(names: dict[str, str]) -> str:
    shown = [key if key == name else f"{key} ({name})" for key, name in islice(names.items(), ITEMS_NAMED)]
    return ", ".join(shown) + (f" and {len(names) - len(shown):,} more" if len(names) > len(shown) else "")


def _result(source: ImportFile, rows: InteractionRows | RecordRows, report: Report, counts: Result) -> Result:
    stored, rejected = counts.get("stored", len(rows)), report.rejected + counts.get("erased", 0)
    return {
        "kind": source.kind,
        "filename": source.filename,
        "read": report.read,
        "stored": stored,
        "merged": report.read - stored - rejected,
        "rejected": rejected,
        **{name: value for name, value in counts.items() if value or name not in LEFT_OUT_IF_NONE},
        "warnings": report.warnings
        + [text.format(counts[name]) for name, text in WARNINGS.items() if counts.get(name)]
        + [text.format(_listed(counts[name])) for name, text in ITEM_WARNINGS.items() if counts.get(name)],
        "rejections": report.rejections,
        "understood": report.understood,
    }
