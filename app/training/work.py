"""The jobs that train models and publish them."""

import logging
import time
from dataclasses import asdict, replace
from typing import Any

from app.artifacts import snapshots
from app.artifacts.installation import Installation
from app.engine.fitting import CannotTrain
from app.engine.registry import Definition
from app.errors import Conflict, DiskFull, Problem, Unavailable
from app.progress import Progress, within
from app.store import datasets, jobs, models, planner, purges, writes
from app.store.datasets import Dataset
from app.store.edit import editing
from app.store.jobs import Job
from app.store.models import ModelRow
from app.training.budget import TooLargeToTrain
from app.training.fitting import HELD, fit_model, keep_sums, publish, read_dataset
from app.training.queue import is_automatic
from app.training.regressions import rejection
from app.training.schedule import LastTraining, rested_at
from app.values import SECOND, now

log = logging.getLogger("likewise")
LOADING_SHARE, MAX_LOADING_SECONDS = 0.03, 5
# How long a run that follows an erasure waits for readers to let go of the database's log.
PURGE_SECONDS = 30
REJECTED = (
    "The last retraining was not published, as it is clearly worse on held-out rows: an nDCG of {ndcg} against "
    "{serving_ndcg}, over {users} users. Check the newest data."
)


def is_current(installation: Installation, dataset: Dataset, row: ModelRow, job: Job) -> bool:
    """Whether this run leaves the model as it is."""
    if not row.is_held(dataset):
        if row.attempted_version < dataset.data_version or (row.is_provisional and not job.request["hurried"]):
            return False
        if row.predates_erasure(dataset) and row.files:
            return False
        if row.rejected_until and (not is_automatic(job) or now() >= row.rejected_until):
            return False
    return row.files is None or installation.files.ensure_kept(row.files)


def train(installation: Installation, job: Job, progress: Progress) -> dict[str, Any]:
    """Brings every model up to date. One that fails keeps its last files, and does not stop the others."""
    started = now()
    _refresh_snapshot(installation, job.dataset)
    dataset, state, rows = read_dataset(installation, job.dataset)
    planner.catch_up(installation.database, dataset)
    stale = [row for row in rows.values() if not is_current(installation, dataset, row, job)]
    result: dict[str, Any] = {
        "trained": [],
        "current": [name for name, row in rows.items() if row not in stale and not row.held],
        "skipped": {name: HELD for name, row in rows.items() if row not in stale and row.held},
    }
    failures = []
    for done, row in enumerate(stale):
        progress(done / len(stale))
        try:
            outcome = fit_model(
                installation, job, dataset, state, row, within(progress, done / len(stale), (done + 1) / len(stale))
            )
            if is_automatic(job) and (rejected := rejection(installation, dataset, state, row, outcome)):
                log.warning("The retrained %s of %s is not published, as it is clearly worse", row.name, dataset.name)
                installation.files.remove(outcome.files)
                outcome = replace(
                    row, reason=REJECTED.format(**rejected), rejected=rejected, attempted_version=dataset.version
                )
                result["skipped"][row.name] = outcome.reason
            else:
                result["trained"].append(row.name)
        except CannotTrain as refusal:
            outcome = ModelRow(row.name, row.definition, reason=refusal.detail, attempted_version=dataset.version)
            result["skipped"][row.name] = refusal.detail
        except TooLargeToTrain as refusal:
            outcome = replace(row, reason=refusal.detail)
            result["skipped"][row.name] = refusal.detail
        except DiskFull:
            raise
        except Exception as error:
            log.exception("Training %s of %s failed", row.name, dataset.name)
            outcome = replace(
                row, reason=f"Training failed: {error if isinstance(error, Problem) else type(error).__name__}"
            )
            failures.append(f"{row.name}: {outcome.reason}")
        publish(installation, job, dataset, outcome, only_over=row)

    if stale:
        keep_sums(installation, dataset, state)
    before = LastTraining.of(dataset)
    purged = before.erasures if before else 0
    # Once such a run has ended, requests wait for its models. The pause gives the servers time to load them first.
    if is_awaited := not job.request.get("background") or dataset.erasures > purged:
        time.sleep(min(LOADING_SHARE * (now() - started) / SECOND, MAX_LOADING_SECONDS))
    if dataset.erasures > purged:
        with installation.database.writing() as connection:
            purges.rewrite_users(connection)
    if purges.purge(installation.database, PURGE_SECONDS if dataset.erasures > purged else 0):
        purged = dataset.erasures
    finished = now()
    last = LastTraining(
        dataset.version,
        int(state.item_stats.rows.sum()),
        len(state.catalog),
        dataset.row_edits,
        dataset.item_edits,
        started,
        finished,
        failed=bool(failures),
        erasures=purged,
        awaited_at=finished if is_awaited else before.awaited_at if before else 0,
        rested_at=rested_at(before, started, finished, on_schedule=bool(job.request.get("background"))),
    )
    with (
        installation.database.writing(dataset.name) as connection,
        editing(connection, dataset.name, data=False) as edit,
    ):
        jobs.require_running(connection, job)
        edit.require_past(dataset)
        rows = models.every(connection, dataset)
        for name, row in rows.items():
            if (kept := row.without_purged(edit.dataset)) != row:
                models.save(connection, dataset, kept)
                rows[name] = kept
        retry_at = min((row.rejected_until for row in rows.values() if row.rejected_until), default=None)
        edit.dataset.last_training = asdict(
            replace(last, retry_at=retry_at if retry_at and retry_at > started else None)
        )
        # Under the write lock, nothing else is on its way to being published. What is left may hold erased users.
        named = [edit.dataset.snapshot, *(files for row in rows.values() for files in row.folders)]
        installation.files.keep_only(dataset.uid, named)
    if dataset.erasures > purged:
        raise Unavailable(
            "The models are trained, but an erased user is still in the database's log, which a long read keeps from "
            "being emptied. End that read, such as another program's, and a running server finishes the purge."
        )
    if failures:
        raise Problem(
            f"{'; '.join(failures)}. The last good models go on serving, and the server's log has the details."
        )
    return result


def define(installation: Installation, job: Job, progress: Progress) -> dict[str, Any]:
    """Trains one model from a new definition. A model of that name is replaced only if this succeeds."""
    name = job.request["name"]
    dataset, state, rows = read_dataset(installation, job.dataset)
    if name not in rows:
        raise Conflict(f"The model {name!r} was deleted before it was trained.")
    if job.request.get("stays_held") and rows[name].is_held(dataset):
        return {"model": name, "trained": rows[name].trained}
    # Imported factors are stored together with their definition, before the job.
    stored = None if "definition" in job.request else rows[name]
    definition = stored.definition if stored else Definition(**job.request["definition"])
    try:
        outcome = fit_model(installation, job, dataset, state, replace(rows[name], definition=definition), progress)
    except CannotTrain as refusal:
        if rows[name].files is None:
            publish(
                installation,
                job,
                dataset,
                ModelRow(name, definition, reason=refusal.detail, attempted_version=dataset.version),
            )
        raise
    publish(installation, job, dataset, outcome, only_over=stored)
    return {"model": name, "trained": outcome.trained}


def _refresh_snapshot(installation: Installation, name: str) -> None:
    with installation.database.reading() as connection:
        dataset = datasets.get(connection, name)
        if dataset.snapshot:
            installation.files.ensure_kept(dataset.snapshot)
        if snapshots.load(installation.files, dataset).catalog_version >= dataset.data_version:
            return
        unused: str | None = snapshots.write(installation.files, connection, dataset, is_import=False)
    with installation.database.writing(name) as connection, editing(connection, name, data=False) as edit:
        # An import may have published a newer one meanwhile.
        if writes.descends_from(connection, edit.dataset, dataset) and edit.dataset.snapshot_version <= dataset.version:
            unused, edit.dataset.snapshot = edit.dataset.snapshot, unused
            edit.dataset.snapshot_version = dataset.version
    installation.files.remove(unused)
