"""Running a job, and recording and reading its progress and outcome."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy.exc import SQLAlchemyError

from app.artifacts.installation import Installation
from app.errors import DiskFull, NotFound, Problem, from_record, reporting_full_disk, unfit_processor
from app.progress import Progress
from app.store import jobs
from app.store.jobs import Job

log = logging.getLogger("likewise")
INTERRUPTED = Problem("The process that ran this job stopped before it was done. Start it again.")
Outcome = dict[str, Any] | Problem


def _file(installation: Installation, job: Job, purpose: str) -> Path:
    return installation.run / f"job-{job.id}.{purpose}"


def _progress_file(installation: Installation, job: Job) -> Path:
    # A file, since a job may hold the database's write lock while it makes progress.
    return _file(installation, job, "progress")


def progress_of(installation: Installation, job: Job) -> float:
    if job.status == "done":
        return 1.0
    with suppress(OSError, ValueError):
        return float(_progress_file(installation, job).read_text())
    return job.progress or 0.0


def run(installation: Installation, job: Job, work: Callable[[Progress], dict[str, Any]]) -> None:
    """Does the work and records its outcome, unless the work has done so in its own last transaction."""
    file, written = _progress_file(installation, job), 0.0

    def progress(share: float) -> None:
        nonlocal written
        if installation.database.closing.is_set():
            raise INTERRUPTED
        if time.monotonic() > written + 0.1:
            written = time.monotonic()
            if installation.database.is_remote:
                # Outside the turns of writers. The work may hold that lock, but not this row's.
                with suppress(SQLAlchemyError), installation.database.engine.begin() as connection:
                    jobs.set_progress(connection, job, round(share, 3))
                return
            with suppress(OSError):
                file.with_suffix(".next").write_text(f"{share:.3f}")
                file.with_suffix(".next").replace(file)

    outcome: Outcome
    try:
        with reporting_full_disk():
            outcome = work(progress)
    except Problem as problem:
        outcome = problem
    except Exception as error:
        if not (unfit := unfit_processor(error)):
            log.exception("Job %s (%s) failed", job.id, job.kind)
        outcome = unfit or Problem(f"The job failed with {type(error).__name__}. The server's log has the details.")
    finish(installation, job, outcome)


def finish(installation: Installation, job: Job, outcome: Outcome) -> None:
    """Records a job's outcome. While the database takes no writes, it is kept in a file that `read` also finds."""
    while True:
        try:
            with installation.database.writing() as connection:
                jobs.finish(connection, job, outcome)
        except Problem as refusal:
            # Other machines would not find the file.
            with suppress(OSError):
                if not installation.database.is_remote:
                    return _park(installation, job, outcome, refusal)
            if installation.database.closing.wait(1):
                return None
        else:
            for file in installation.run.glob(f"job-{job.id}.*"):
                file.unlink(missing_ok=True)
            return None


def _park(installation: Installation, job: Job, outcome: Outcome, refusal: Problem) -> None:
    if (file := _file(installation, job, "outcome")).exists():
        return
    (partial := file.with_suffix(".next")).write_bytes(b"")
    # A full disk still has room for an empty file, and that says enough.
    with suppress(OSError):
        failed = {"error": outcome.record()} if isinstance(outcome, Problem) else None
        partial.write_bytes(orjson.dumps(failed or {"result": outcome}))
    partial.replace(file)
    log.warning("The end of job %s will be recorded later: %s", job.id, refusal.detail)


def unrecorded_outcome(installation: Installation, job: Job) -> Outcome | None:
    """The outcome of a job that has ended although its row says that it runs, and otherwise None."""
    if job.status != "running":
        return None
    try:
        parked = orjson.loads(_file(installation, job, "outcome").read_bytes())
    except FileNotFoundError:
        return INTERRUPTED if job.owner is not None and not installation.database.leases.is_alive(job.owner) else None
    except orjson.JSONDecodeError:
        return DiskFull.because()
    if "result" in parked:
        return dict(parked["result"])
    return from_record(parked["error"]) if "error" in parked else INTERRUPTED


def sweep(installation: Installation) -> None:
    """Removes the files of jobs that have ended."""
    files = list(installation.run.glob("job-*.*"))
    with installation.database.reading() as connection:
        running = {f"job-{job.id}" for job in jobs.unfinished(connection)}
    for file in files:
        if file.stem not in running:
            file.unlink(missing_ok=True)


def read(installation: Installation, dataset: str, id_: str) -> Job:
    """A job as it stands now. One whose process has died is given as failed."""

    def stored() -> Job:
        with installation.database.reading() as connection:
            job = jobs.find(connection, id_)
        if job is None or job.dataset != dataset:
            raise NotFound(
                f"There is no job {id_!r} in this dataset. Jobs go when their dataset is deleted, and after a week."
            )
        return job

    outcome = unrecorded_outcome(installation, job := stored())
    # Read again, as its owner may have finished it just before stopping.
    if outcome is None or (job := stored()).status != "running":
        return job
    if isinstance(outcome, Problem):
        return replace(job, status="failed", outcome=outcome.record())
    return replace(job, status="done", outcome=outcome)
