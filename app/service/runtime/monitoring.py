"""What the database knows of the models and jobs, for metrics. It is the same through any worker."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from app.artifacts.installation import Installation
from app.errors import NotFound
from app.store import datasets, models
from app.store import jobs as job_rows
from app.training import jobs
from app.values import SECOND, as_time, now


def trained_models(installation: Installation) -> Iterator[tuple[str, str, float, bool]]:
    """Yields each trained model's dataset, name and age in seconds, and whether it is stale."""
    with installation.database.reading() as connection:
        for dataset in datasets.every(connection):
            for row in models.every(connection, dataset).values():
                if row.trained:
                    age = (now() - as_time(row.trained["at"])) / SECOND
                    yield dataset.name, row.name, age, row.is_stale(dataset)


def job_counts(installation: Installation) -> dict[tuple[str, str, str], int]:
    """The number of jobs by dataset, kind and status. One whose process has died counts as failed."""
    with installation.database.reading() as connection:
        counts, unfinished = Counter(job_rows.counts_of_finished(connection)), job_rows.unfinished(connection)
    for job in unfinished:
        with suppress(NotFound):
            counts[job.dataset, job.kind, jobs.read(installation, job.dataset, job.id).status] += 1
    return counts
