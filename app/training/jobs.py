"""Jobs as their owners run them and as users see them."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from app.artifacts.home import Home
from app.errors import NotFound, Problem
from app.formats.rows import Progress
from app.store import jobs
from app.store.jobs import Job

log = logging.getLogger("likewise")
INTERRUPTED = Problem("The process that ran this job stopped before it was done. Start it again.")


def scratch_file(home: Home, job: Job, purpose: str) -> Path:
    return home.run / f"{job.id}.{purpose}"


def _progress_file(home: Home, job: Job) -> Path:
    # A file, since an import holds the database's write lock while it makes progress.
    return scratch_file(home, job, "progress")


def progress_of(home: Home, job: Job) -> float:
    if job.status == "done":
        return 1.0
    with suppress(OSError, ValueError):
        return float(_progress_file(home, job).read_text())
    return 0.0


def within(progress: Progress, start: float, end: float) -> Progress:
    return lambda share: progress(start + share * (end - start))


def run(home: Home, job: Job, work: Callable[[Progress], dict[str, Any]]) -> None:
    """Does the work and records its outcome, unless the work has done so in its own last transaction."""
    file, written = _progress_file(home, job), 0.0

    def progress(share: float) -> None:
        nonlocal written
        if home.database.closing.is_set():
            raise INTERRUPTED
        if time.monotonic() > written + 0.1:
            written = time.monotonic()
            with suppress(OSError):
                file.with_suffix(".next").write_text(f"{share:.3f}")
                file.with_suffix(".next").replace(file)

    outcome: dict[str, Any] | Problem
    try:
        outcome = work(progress)
    except Problem as problem:
        outcome = problem
    except Exception as error:
        log.exception("Job %s (%s) failed", job.id, job.kind)
        outcome = Problem(f"The job failed with {type(error).__name__}. The server's log has the details.")
    finish(home, job, outcome)


def finish(home: Home, job: Job, outcome: dict[str, Any] | Problem) -> None:
    with home.database.writing() as connection:
        jobs.finish(connection, job, outcome)
    for file in home.run.glob(f"{job.id}.*"):
        file.unlink(missing_ok=True)


def is_abandoned(home: Home, job: Job) -> bool:
    return job.status == "running" and job.owner is not None and not home.locks.is_alive(job.owner)


def read(home: Home, dataset: str, id_: str) -> Job:
    def stored() -> Job:
        with home.database.reading() as connection:
            job = jobs.find(connection, id_)
        if job is None or job.dataset != dataset:
            raise NotFound(
                f"There is no job {id_!r} in this dataset. Jobs go when their dataset is deleted, and after a week."
            )
        return job

    job = stored()
    # Read again, as its owner may have finished it just before stopping.
    if is_abandoned(home, job) and (job := stored()).status == "running":
        return replace(job, status="failed", outcome=INTERRUPTED.document())
    return job
