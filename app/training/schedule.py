"""When a dataset is retrained without being asked."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlalchemy import Connection

from app.store import datasets
from app.store.datasets import Dataset
from app.values import SECOND, now

# Files often come one after another, so a run waits for a quiet moment, but only so long.
QUIET_AFTER_IMPORT, LONGEST_WAIT_FOR_QUIET = 3 * SECOND, 10 * SECOND
CHANGED_SHARE = 0.05
MAX_AGE = 3600 * SECOND
# A run is followed by a rest of several times its length, so that training never takes much of the machine.
REST_FACTOR, MIN_REST, REST_AFTER_FAILURE = 4, 3 * SECOND, 60 * SECOND
# Someone is waiting for an import to show, so even a small one may put off the rests of this many runs.
RESTS_PUT_OFF = 2
# Even one edited item may bring words and tags that no model knows. That is worth a run, after a longer rest.
ITEM_REST_FACTOR = 5


@dataclass(frozen=True)
class LastTraining:
    """The dataset as the last run found it."""

    version: int
    rows: int
    items: int
    row_edits: int
    item_edits: int
    started_at: int
    finished_at: int
    failed: bool = False
    # How many of the dataset's erasures have been purged from every file.
    erasures: int = 0
    # When the rests of all runs so far would be over, had none been put off.
    rested_at: int = 0
    # When a retraining that was not published will be, however it compares.
    retry_at: int | None = None
    # When the last run ended whose models requests must wait for: one that was asked for, or that purged an erasure.
    awaited_at: int = 0

    @classmethod
    def of(cls, dataset: Dataset) -> Self | None:
        return None if dataset.last_training is None else cls(**dataset.last_training)


def rested_at(before: LastTraining | None, started: int, finished: int, on_schedule: bool) -> int:
    earlier = before.rested_at if before else 0
    return max(earlier, started) + (1 + REST_FACTOR) * (finished - started) if on_schedule else earlier


class NextTraining(NamedTuple):
    at: int
    # What comes to pass at that time, in words.
    waits_for: str


def next_training(dataset: Dataset) -> NextTraining | None:
    """When the dataset will be retrained if nothing more is written. None if the models are up to date."""
    first_change, last_change = (max(at, dataset.created_at) for at in (dataset.bulk_since, dataset.bulk_at))
    quiet_at = min(last_change + QUIET_AFTER_IMPORT, first_change + LONGEST_WAIT_FOR_QUIET)
    quiet = NextTraining(quiet_at, "a pause in imports and changes to the settings")
    if (last := LastTraining.of(dataset)) is None:
        return quiet
    length = last.finished_at - last.started_at
    rest = max(REST_FACTOR * length, REST_AFTER_FAILURE if last.failed else MIN_REST)
    rested = NextTraining(last.finished_at + rest, "the end of the trainer's rest after the last run")
    if last.failed:
        return rested
    rows, items = dataset.row_edits - last.row_edits, dataset.item_edits - last.item_edits
    much_changed = rows >= max(CHANGED_SHARE * last.rows, 1) or items >= max(CHANGED_SHARE * last.items, 1)
    if dataset.bulk_version > last.version:
        allowed_at = last.rested_at - RESTS_PUT_OFF * (1 + REST_FACTOR) * length
        return quiet if much_changed else max(quiet, rested._replace(at=min(allowed_at, rested.at)))
    if dataset.data_version <= last.version:
        return NextTraining(last.retry_at, "the end of a day of rejected retrainings") if last.retry_at else None
    if much_changed:
        return rested
    patience = min(ITEM_REST_FACTOR * rest, MAX_AGE) if items else MAX_AGE
    enough = f"{CHANGED_SHARE:.0%} of the rows or items to change, or for enough time to pass"
    return max(rested, NextTraining(last.finished_at + patience, enough))


class Timetable:
    """When each dataset is due. It reads again only those that have been written to, so idle ones cost little."""

    def __init__(self) -> None:
        # By name: the dataset's last write, and what follows from it.
        self._plans: dict[str, tuple[int, NextTraining | None]] = {}

    def due(self, connection: Connection) -> list[str]:
        plans, moment = {}, now()
        for name, write_id in datasets.last_writes(connection).items():
            known = self._plans.get(name)
            if known is None or known[0] != write_id:
                known = (write_id, next_training(datasets.get(connection, name)))
            plans[name] = known
        self._plans = plans
        return [name for name, (_, planned) in plans.items() if planned and moment >= planned.at]
