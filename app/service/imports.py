"""Loading files. They are read outside the write lock, and then stored in one transaction: whole or not at all."""

import secrets
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NotRequired

from typing_extensions import TypedDict

from app.artifacts import snapshots
from app.artifacts.files import Files
from app.artifacts.home import Home
from app.engine.interactions import Interactions
from app.errors import DiskFull, Invalid, Problem, reporting_full_disk
from app.formats.options import ImportOptions
from app.formats.rows import InteractionRows, Kind, Progress, RecordRows, Report
from app.service.service import Service
from app.store import bulk, datasets, feeds, interactions, records
from app.store import jobs as job_rows
from app.store.datasets import Dataset
from app.store.edit import Edit, editing
from app.store.jobs import Job
from app.training import jobs
from app.training.jobs import within
from app.values import Side

# An import of more rows than this writes a snapshot too, so that no request has to read them back from the database.
SNAPSHOT_FROM_ROWS = 5000
PREVIEWED_ROWS = 6
Result = dict[str, Any]


class ImportResult(TypedDict):
    """`read` is the sum of `stored`, `merged` and `rejected`."""

    kind: Kind
    filename: str
    read: int
    stored: int
    merged: int
    rejected: int
    replaced: int | None
    titled: NotRequired[int]
    withdrawn: NotRequired[int]
    restored: NotRequired[int]
    warnings: list[str]
    rejections: list[str]
    understood: dict[str, Any]


@dataclass(frozen=True)
class Source:
    kind: Kind
    path: Path
    filename: str


def load(
    home: Home,
    name: str,
    sources: Sequence[Source],
    options: ImportOptions,
    progress: Progress,
    job: Job | None = None,
) -> list[Result]:
    if options.mode == "snapshot" and [source.kind for source in sources].count("items") != 1:
        raise Invalid("mode=snapshot takes one file of items, which is the whole catalog.")
    with home.database.reading() as connection:
        known = datasets.find(connection, name) or Dataset(0, name)
    shares = [source.path.stat().st_size + 1 for source in sources]

    def part(k: int, start: float, end: float) -> Progress:
        return within(within(progress, start, end), sum(shares[:k]) / sum(shares), sum(shares[: k + 1]) / sum(shares))

    with reporting_full_disk(), _temporary_files_in(home.locks.scratch()):
        files = [_read(source, known, options, part(k, 0, 0.3)) for k, source in enumerate(sources)]
    large = sum(len(rows) for rows, _ in files if isinstance(rows, InteractionRows)) > SNAPSHOT_FROM_ROWS
    if options.dry_run and large:
        return [_result(source, *file, {"replaced": None}) for source, file in zip(sources, files, strict=True)]

    superseded = None
    with _giving_space_back(home) as written, home.database.writing() as connection:
        if job:
            job_rows.require_running(connection, job)
        with editing(connection, name, create=True) as edit:
            storing, dataset = _Storing(edit, options), edit.dataset
            results = [
                _result(source, rows, report, storing.store(source.kind, rows, part(k, 0.3, 0.9)))
                for k, (source, (rows, report)) in enumerate(zip(sources, files, strict=True))
            ]
            files.clear()
            if large:
                bulk.refresh_statistics(connection)
                superseded, dataset.snapshot = dataset.snapshot, storing.snapshot(home.files)
                dataset.snapshot_version = dataset.version
                written.append(dataset.snapshot)
            edit.calls_for_retraining()
        if options.dry_run:
            connection.rollback()
        elif job:
            job_rows.finish(connection, job, results[0])
    home.files.remove(superseded)
    return results


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """The readers unpack into temporary folders, which a kill would leave in the system's for good."""
    before, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = before


@contextmanager
def _giving_space_back(home: Home) -> Iterator[list[str]]:
    """An import that fills the disk must not keep it full. Yields a list for the folders that it writes."""
    written: list[str] = []
    try:
        yield written
    except DiskFull:
        for name in written:
            home.files.remove(name)
        with suppress(DiskFull):
            home.database.empty_log()
        raise


def _read(
    source: Source, known: Dataset, options: ImportOptions, progress: Progress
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


class _Storing:
    def __init__(self, edit: Edit, options: ImportOptions) -> None:
        self._edit, self._options = edit, options
        # While one file is all that the dataset holds, its rows need not be read back for the snapshot.
        self._every_row: Callable[[], Interactions] | None = None

    def store(self, kind: Kind, rows: InteractionRows | RecordRows, progress: Progress) -> Result:
        """Returns counts of what it did."""
        edit, dataset = self._edit, self._edit.dataset
        if isinstance(rows, InteractionRows):
            before = interactions.count(edit.connection, dataset)
            stored = interactions.store(edit, rows, progress)
            self._every_row = None if before else stored
            replaced = len(rows) - (interactions.count(edit.connection, dataset) - before)
            return {"replaced": replaced} | ({"titled": feeds.give_titles(edit, rows.titles)} if rows.titles else {})
        side: Side = "items" if kind == "items" else "users"
        known = getattr(dataset, side)
        records.declare(edit, side, rows.types)
        counts = {"replaced": sum(position < known for position in records.set_attributes(edit, side, rows.attributes))}
        if side == "items":
            counts |= feeds.set_availability(edit, rows, known, self._options.mode == "snapshot", self._options.force)
        return counts

    def snapshot(self, files: Files) -> str:
        if self._every_row:
            return snapshots.save(files, self._edit.dataset, self._every_row())
        return snapshots.write(files, self._edit.connection, self._edit.dataset)


def _result(source: Source, rows: InteractionRows | RecordRows, report: Report, counts: Result) -> Result:
    return {
        "kind": source.kind,
        "filename": source.filename,
        "read": report.read,
        "stored": len(rows),
        "merged": report.read - len(rows) - report.rejected,
        "rejected": report.rejected,
        **counts,
        "warnings": report.warnings,
        "rejections": report.rejections,
        "understood": report.understood,
    }


async def received(home: Home, kind: Kind, filename: str, body: AsyncIterator[bytes]) -> Source:
    with reporting_full_disk():
        source = Source(kind, home.locks.scratch() / f"{secrets.token_hex(8)}.upload", filename)
        try:
            with source.path.open("wb") as file:
                async for chunk in body:
                    file.write(chunk)
        except BaseException:
            source.path.unlink(missing_ok=True)
            raise
    return source


async def start(service: Service, name: str, source: Source, options: ImportOptions) -> Job:
    """The job removes the file."""
    home = service.home
    try:
        job = await service.write(job_rows.add, Job(name, "import", owner=home.locks.process))
    except BaseException:
        source.path.unlink(missing_ok=True)
        raise

    def work(progress: Progress) -> Result:
        try:
            return load(home, name, [source], options, progress, job)[0]
        finally:
            source.path.unlink(missing_ok=True)

    service.importer.submit(jobs.run, home, job, work)
    return job


class Preview(TypedDict):
    columns: list[str]
    rows: list[list[str | None]]
    result: Result | None
    problem: str | None


def preview(home: Home, name: str, source: Source, options: ImportOptions) -> Preview:
    """A file whose columns cannot be worked out still shows them, for the user to choose from. It removes the file."""
    from app.formats.table import open_table

    shown = Preview(columns=[], rows=[], result=None, problem=None)
    try:
        with (
            _temporary_files_in(home.locks.scratch()),
            open_table(source.path, source.filename, source.kind, options) as table,
        ):
            shown["columns"] = [column or "" for column in table.columns]
            rows = ([*row, *[None] * len(table.columns)][: len(table.columns)] for row in table.sample[:PREVIEWED_ROWS])
            shown["rows"] = [[cell and cell[:200] for cell in row] for row in rows]
        [shown["result"]] = load(home, name, [source], options.model_copy(update={"dry_run": True}), lambda _: None)
    except Problem as problem:
        if problem.status >= 500:
            raise
        shown["problem"] = problem.detail
    finally:
        source.path.unlink(missing_ok=True)
    return shown
