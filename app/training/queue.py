"""The queue of training jobs, which any process may add to."""

from sqlalchemy import Connection

from app.artifacts.installation import Installation
from app.store import datasets
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.training import jobs


def is_automatic(job: Job) -> bool:
    """Whether the schedule, a repair or the start of a server queued it, and no caller."""
    return bool(job.request.get("background") or job.request.get("hurried"))


def request_training(
    connection: Connection, installation: Installation, name: str, background: bool = False, hurried: bool = False
) -> Job:
    """Returns a training job that will cover the dataset as it is now, and queues one if there is none."""
    dataset = datasets.get(connection, name)
    for job in job_rows.unfinished(connection, name):
        is_alike = (job.kind, job.request.get("hurried")) == ("train", hurried)
        if not is_alike or jobs.unrecorded_outcome(installation, job) is not None:
            continue
        # It must not start before the caller's own changes are committed.
        if job.owner is None and job_rows.keep_waiting(connection, job):
            if not background:
                job_rows.claim(connection, job, None, job.request | {"background": False})
            return job
        # An automatic run that is under way may reject a model, and requests do not wait for what it publishes.
        if (background or not job.request.get("background")) and job.request.get("covers") == dataset.version:
            return job
    return job_rows.add(connection, Job(name, "train", {"background": background, "hurried": hurried}))


def datasets_in_training(connection: Connection, installation: Installation, only: str | None = None) -> set[str]:
    """The datasets with a run under way. Each has one at a time, since a run removes unpublished files."""
    return {
        job.dataset
        for job in job_rows.unfinished(connection, only)
        if job.kind in ("train", "model", "spark") and job.owner and jobs.unrecorded_outcome(installation, job) is None
    }
