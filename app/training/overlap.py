"""Which jobs may run at the same time.

Runs of like size take turns, since sharing the cores would only make both late. A much smaller one runs beside them.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple, Self

from sqlalchemy import Connection

from app.engine.fitting import Size
from app.engine.registry import Definition
from app.errors import Problem
from app.store import datasets, models
from app.store.datasets import Dataset
from app.store.jobs import Job
from app.training.budget import PROCESS_BYTES, estimate_for
from app.training.schedule import LastTraining

MOST_RUNS = 3
# Two runs overlap if one has this many times the other's records. Under the floor, all are as quick as each other.
SIZE_RATIO, SIZE_FLOOR = 10, 2000


def rows_of(dataset: Dataset) -> int:
    """At most how many ratings and events it has, from its counters."""
    last = LastTraining.of(dataset)
    return min(dataset.arrivals, last.rows + dataset.row_edits - last.row_edits) if last else dataset.arrivals


def size_of(dataset: Dataset) -> int:
    return max(rows_of(dataset) + dataset.users + dataset.items, SIZE_FLOOR)


class Demand(NamedTuple):
    """What a job is expected to take: the records that it reads, and its memory at the peak."""

    size: int = SIZE_FLOOR
    memory: float = PROCESS_BYTES

    @classmethod
    def of(cls, connection: Connection, job: Job, limit: float) -> Self:
        if (dataset := datasets.find(connection, job.dataset)) is None:
            return cls()
        definitions = [row.definition for row in models.every(connection, dataset).values()]
        if "definition" in job.request:
            definitions = [Definition(**job.request["definition"])]
        size, peaks = Size(dataset.users, dataset.items, rows_of(dataset), dated=True), [PROCESS_BYTES]
        for definition in definitions:
            with suppress(Problem):
                peaks.append(estimate_for(definition.resolve()[1], size))
        return cls(size_of(dataset), min(max(peaks), limit))

    @property
    def is_small(self) -> bool:
        return self.size < SIZE_RATIO * SIZE_FLOOR

    def differs_from(self, others: Collection["Demand"]) -> bool:
        return all(max(self.size, other.size) >= SIZE_RATIO * min(self.size, other.size) for other in others)

    def fits_beside(self, others: Collection["Demand"], limit: float) -> bool:
        return not others or self.memory + sum(other.memory for other in others) <= limit
