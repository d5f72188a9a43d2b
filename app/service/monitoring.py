"""What the database knows of the models and jobs, for metrics. It is the same through any worker."""

from collections.abc import Iterator

from app.artifacts.home import Home
from app.store import datasets, jobs, models
from app.values import SECOND, as_time, now


def trained_models(home: Home) -> Iterator[tuple[str, str, float, bool]]:
    """Each one's dataset, name and age in seconds, and whether it is stale."""
    with home.database.reading() as connection:
        for dataset in datasets.every(connection):
            for row in models.every(connection, dataset).values():
                if row.trained:
                    age = (now() - as_time(row.trained["at"])) / SECOND
                    yield dataset.name, row.name, age, row.is_stale(dataset)


def job_counts(home: Home) -> dict[tuple[str, str, str], int]:
    with home.database.reading() as connection:
        return jobs.counts(connection)
