"""The rows of jobs."""

import secrets
from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from app.errors import Conflict, Problem, Unavailable
from app.store.tables import jobs as table
from app.values import DAY, now

JobKind = Literal["import", "train", "model", "evaluation", "spark"]
Status = Literal["running", "done", "failed"]
KEPT_FOR = 7 * DAY
MAX_WAITING = 100


@dataclass(frozen=True)
class Job:
    """See `tables.jobs`."""

    dataset: str
    kind: JobKind
    request: dict[str, Any] = field(default_factory=dict)
    owner: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    status: Status = "running"
    outcome: dict[str, Any] | None = None
    created_at: int = field(default_factory=now)
    finished_at: int | None = None
    progress: float | None = None


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Job]:
    query = select(table).where(*conditions)
    return [Job(**row._mapping) for row in connection.execute(query.order_by(table.c.created_at))]


def find(connection: Connection, id_: str) -> Job | None:
    return next(iter(_where(connection, table.c.id == id_)), None)


def unfinished(connection: Connection, dataset: str | None = None) -> list[Job]:
    return _where(connection, table.c.status == "running", *([table.c.dataset == dataset] if dataset else []))


_UNFINISHED_IDS = select(table.c.id).where(table.c.status == "running")
_WITH_TRAINING = select(table.c.dataset).where(table.c.status == "running", table.c.kind == "train")


def unfinished_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(_UNFINISHED_IDS).all())


def datasets_with_training(connection: Connection) -> set[str]:
    """Those with a training job that waits or runs."""
    return set(connection.scalars(_WITH_TRAINING).all())


def counts_of_finished(connection: Connection) -> dict[tuple[str, str, str], int]:
    """The number of finished jobs, by dataset, kind and status."""
    groups = (table.c.dataset, table.c.kind, table.c.status)
    query = select(*groups, func.count()).where(table.c.status != "running")
    rows = connection.execute(query.group_by(*groups).order_by(*groups))
    return {(dataset, kind, status): count for dataset, kind, status, count in rows}


def require_running(connection: Connection, job: Job) -> None:
    """Raises if a deletion has cancelled the job. Call it in the transaction that publishes the job's work."""
    if not _where(connection, table.c.id == job.id, table.c.status == "running"):
        raise Conflict("The job was called off, as its dataset or its model was deleted.")


def add(connection: Connection, job: Job) -> Job:
    old = select(table.c.id).where(table.c.status.in_(("done", "failed")), table.c.created_at < now() - KEPT_FOR)
    # It waits for no other dataset's write, which may be waiting for this one.
    connection.execute(delete(table).where(table.c.id.in_(old.with_for_update(skip_locked=True))))
    if len(_where(connection, table.c.dataset == job.dataset, table.c.status == "running")) >= MAX_WAITING:
        raise Unavailable(f"This dataset has {MAX_WAITING} jobs waiting. Try again when some are done.")
    connection.execute(insert(table).values(vars(job)))
    return job


def claim(connection: Connection, job: Job, owner: str | None, request: dict[str, Any]) -> None:
    connection.execute(update(table).where(table.c.id == job.id).values(owner=owner, request=request))


def keep_waiting(connection: Connection, job: Job) -> bool:
    """Whether the job still waits for the trainer. If so, it cannot be claimed until this transaction ends."""
    query = select(table.c.id).where(table.c.id == job.id, table.c.owner.is_(None))
    return connection.scalar(query.with_for_update()) is not None


def set_progress(connection: Connection, job: Job, share: float) -> None:
    free = select(table.c.id).where(table.c.id == job.id).with_for_update(skip_locked=True)
    connection.execute(update(table).where(table.c.id.in_(free)).values(progress=share))


def finish(connection: Connection, job: Job, outcome: dict[str, Any] | Problem) -> None:
    status, stored = ("failed", outcome.record()) if isinstance(outcome, Problem) else ("done", outcome)
    chosen = update(table).where(table.c.id == job.id, table.c.status == "running")
    connection.execute(chosen.values(status=status, outcome=stored, finished_at=now()))
