"""Files that arrive over HTTP: kept until their job or their preview has read them."""

import secrets
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import NotRequired

from typing_extensions import TypedDict

from app.artifacts.installation import Installation
from app.errors import CallerError, reporting_full_disk
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.formats.scratch import unpacking_in
from app.progress import Progress
from app.service.access.keys import Caller
from app.service.data.import_reports import Result
from app.service.data.imports import ImportFile, load
from app.service.service import Service
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.training import jobs

PREVIEWED_ROWS = 6


async def received(installation: Installation, kind: Kind, filename: str, body: AsyncIterator[bytes]) -> ImportFile:
    with reporting_full_disk():
        source = ImportFile(kind, installation.locks.scratch() / f"{secrets.token_hex(8)}.upload", filename)
        try:
            with source.path.open("wb") as file:
                async for chunk in body:
                    file.write(chunk)
        except BaseException:
            source.path.unlink(missing_ok=True)
            raise
    return source


async def start(service: Service, name: str, source: ImportFile, options: ImportOptions, caller: Caller) -> Job:
    """Starts a job that imports the file and then removes it."""
    installation = service.installation
    try:
        job = await service.write_shared(job_rows.add, Job(name, "import", owner=installation.locks.process))
    except BaseException:
        source.path.unlink(missing_ok=True)
        raise

    def work(progress: Progress) -> Result:
        try:
            return load(installation, name, [source], options, progress, job, may_retype=caller.scope == "admin")[0]
        finally:
            source.path.unlink(missing_ok=True)

    service.importer.submit(name, jobs.run, installation, job, work)
    return job


class Preview(TypedDict):
    columns: list[str]
    rows: list[list[str | None]]
    result: Result | None
    problem: str | None
    sheets: NotRequired[list[str]]
    """The sheets of a workbook."""


def preview(
    installation: Installation, name: str, source: ImportFile, options: ImportOptions, caller: Caller
) -> Preview:
    """A file's columns, first rows and dry-run result or problem. The file is removed afterwards."""
    from app.formats.sources.workbooks import sheet_names
    from app.formats.tables.table import open_table

    shown = Preview(columns=[], rows=[], result=None, problem=None)
    if source.filename.lower().endswith((".xls", ".xlsx", ".xlsm")):
        # A file with such a name may still be text. Its faults are told below.
        with suppress(CallerError):
            shown["sheets"] = sheet_names(source.path)
    try:
        with (
            unpacking_in(installation.locks.scratch()),
            open_table(source.path, source.filename, source.kind, options) as table,
        ):
            shown["columns"] = [column or "" for column in table.columns]
            rows = ([*row, *[None] * len(table.columns)][: len(table.columns)] for row in table.sample[:PREVIEWED_ROWS])
            shown["rows"] = [[cell and cell[:200] for cell in row] for row in rows]
        dry_run = options.model_copy(update={"dry_run": True})
        [shown["result"]] = load(
            installation, name, [source], dry_run, lambda _: None, may_retype=caller.scope == "admin"
        )
    except CallerError as problem:
        shown["problem"] = problem.detail
    finally:
        source.path.unlink(missing_ok=True)
    return shown
