"""The queue of training jobs, which any process may add to."""

from sqlalchemy import Connection

from app.artifacts.installation import Installation
from app.store import datasets
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.training import jobs


def request_training(
    connection: Connection, installation: Installation, name: str, background: bool = False, hurried: bool = False
) -> Job:
    """Returns a training job that will cover the dataset as it is now, and queues one if there is none."""
    dataset = datasets.get(connection, name)
    for job in job_rows.unfinished(connection):
        covers = job.owner is None or job.request.get("covers") == dataset.version
        if (
            (job.dataset, job.kind, job.request.get("hurried")) == (name, "train", hurried)
            and covers
            and jobs.unrecorded_outcome(installation, job) is None
        ):
            if job.owner is None and not background:
                job_rows.claim(connection, job, None, job.request | {"background": False})
            return job
    return job_rows.add(connection, Job(name, "train", {"background": background, "hurried": hurried}))


def datasets_in_training(connection: Connection, installation: Installation) -> set[str]:
    """The datasets with a run under way. Each has one at a time, since a run removes unpublished files."""
    return {
        job.dataset
        for job in job_rows.unfinished(connection)
        if job.kind in ("train", "model", "spark") and job.owner and jobs.unrecorded_outcome(installation, job) is None
    }
