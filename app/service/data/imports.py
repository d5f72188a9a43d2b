"""Loading files. They are read first, and then stored in one long edit: whole or not at all."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from app.artifacts.installation import Installation
from app.errors import DiskFull, Invalid, Problem, reporting_full_disk
from app.formats.options import ImportOptions
from app.formats.rows import InteractionRows, Kind, RecordRows, Report
from app.formats.scratch import unpacking_in
from app.progress import Progress, within
from app.service.data import shop_files
from app.service.data.import_reports import Result, result_of
from app.service.data.import_storing import Storing, foreseen
from app.store import bulk, datasets, imports, refunds
from app.store import jobs as job_rows
from app.store.datasets import Dataset
from app.store.jobs import Job
from app.store.long_edits import long_edit, size_of
from app.values import now

# An import of more rows or new users than this writes a snapshot too, so that no request has to read them back.
SNAPSHOT_FROM_ROWS, SNAPSHOT_FROM_USERS = 5000, 50_000
# Storing this much of a file of items or users takes as long as storing one row.
ROW_BYTES = 100


@dataclass(frozen=True)
class ImportFile:
    kind: Kind
    path: Path
    filename: str
    # Whether its rows have just been read from their source, and so are newer than any export.
    is_current: bool = False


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
    _spare_listed_items(sources, files)
    large = sum(len(rows) for rows, _ in files if isinstance(rows, InteractionRows)) > SNAPSHOT_FROM_ROWS
    with installation.database.reading() as connection:
        for rows, report in files:
            shop_files.check_type_of_orders(connection, known, rows, report)
        shop_files.warn_of_other_ids(connection, name, [source.kind for source in sources], files)
        if options.dry_run and large and all(isinstance(rows, InteractionRows) for rows, _ in files):
            return [
                result_of(source.kind, source.filename, report, foreseen(connection, known, rows, report, options))
                for source, (rows, report) in zip(sources, files, strict=True)
                if isinstance(rows, InteractionRows)
            ]

    superseded, size = None, sum(_size(rows) for rows, _ in files)
    with _giving_space_back(installation) as written, long_edit(installation.database, name, size, create=True) as edit:
        if job:
            job_rows.require_running(edit.connection, job)
        edit.is_journaled, dataset, before = True, edit.dataset, imports.configuration(edit.dataset)
        storing = Storing(edit, options, options.dry_run and large, may_retype)
        results = [
            result_of(source.kind, source.filename, report, storing.store(source.kind, rows, report, part(k, 0.3, 0.9)))
            for k, (source, (rows, report)) in enumerate(zip(sources, files, strict=True))
        ]
        storing.withdraw_newcomers(results)
        if options.dry_run:
            return results
        files.clear()
        if large or dataset.users - edit.first_position["users"] > SNAPSHOT_FROM_USERS:
            bulk.refresh_statistics(edit.connection)
            superseded, dataset.snapshot = dataset.snapshot, storing.snapshot(installation.files)
            dataset.snapshot_version = dataset.version
            written.append(dataset.snapshot)
        dataset.is_demo = False
        edit.calls_for_retraining()
        with edit.publishing():
            refunds.add(edit, storing.refunds)
            imports.record(edit, job.id if job else secrets.token_hex(8), results, before)
            if job:
                job_rows.finish(edit.connection, job, results[0])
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
    from app.formats.interactions.reader import read_interactions
    from app.formats.records.reader import read_records

    kind, path, filename = source.kind, source.path, source.filename
    if kind == "items" or kind == "users":
        described, report = read_records(path, filename, kind, options, known.attribute_types[kind], progress)
        # The next file of this import must agree with this one.
        known.attribute_types[kind].update(described.types)
        return described, report
    rows, report = read_interactions(path, filename, kind, options, known.settings.scale, progress)
    if source.is_current:
        report.date_to(now())
    return rows.merged(), report


def _size(rows: InteractionRows | RecordRows) -> int:
    if isinstance(rows, InteractionRows):
        return size_of(len(rows), len(rows.user.names) + len(rows.item.names) + (len(rows.id.names) if rows.id else 0))
    return size_of(sum(map(rows.attributes.size, rows.attributes)) // ROW_BYTES, len(rows))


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
