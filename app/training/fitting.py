"""Reading a dataset, fitting one model to it, and publishing that."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from app.artifacts import model_files, snapshots, sums
from app.artifacts.files import Damaged
from app.artifacts.installation import Installation
from app.artifacts.sync import DatasetSync
from app.engine.arrays import NO_INDICES, Ints
from app.engine.cluster import Cluster, working_on
from app.engine.data.state import DatasetState
from app.engine.data.subsets import LARGE_ROWS, retired_items, without_items
from app.engine.fitting import EVIDENCE_BYTES, ROW_BYTES, CannotTrain, FitContext, Fitted
from app.engine.pipeline import trend_keys
from app.engine.runtime.cache import DERIVED
from app.engine.runtime.memory import give_back_free_memory
from app.progress import Progress
from app.store import datasets, factors, jobs, models
from app.store.datasets import Dataset
from app.store.edit import editing
from app.store.jobs import Job
from app.store.models import NEVER, ModelRow
from app.training.budget import require_memory
from app.values import iso, now

HELD = "It was rolled back, and is held until it is released."


def read_dataset(installation: Installation, name: str) -> tuple[Dataset, DatasetState, dict[str, ModelRow]]:
    """A dataset's row, its state and its models' rows, all as of one moment."""
    with installation.database.reading() as connection:
        dataset = datasets.get(connection, name)
        return dataset, DatasetSync(installation.files).catch_up(connection, dataset), models.every(connection, dataset)


def last_fitted(installation: Installation, row: ModelRow) -> Fitted | None:
    with suppress(Damaged):
        return model_files.load(installation.files, row.files).fitted if row.files else None
    return None


def _without_retired_items(state: DatasetState) -> tuple[Ints, DatasetState]:
    """The items that are long gone, and the state without their rows. The models of one run share them."""
    retired = DERIVED.get(state, "retired items", lambda: retired_items(state), lambda items: items.nbytes)
    if not len(retired):
        return retired, state
    size = (ROW_BYTES + EVIDENCE_BYTES) * int(state.item_stats.rows.sum() - state.item_stats.rows[retired].sum())
    return retired, DERIVED.get(state, "current rows", lambda: without_items(state, retired), lambda _: size)


def fit_model(
    installation: Installation,
    job: Job,
    dataset: Dataset,
    state: DatasetState,
    row: ModelRow,
    progress: Progress,
    cluster: Cluster | None = None,
) -> ModelRow:
    name, definition, started = row.name, row.definition, time.perf_counter()
    if cluster and row.is_held(dataset) and row.serves_its_definition:
        raise CannotTrain(HELD)
    model, params = definition.resolve()
    # A textbook model is exact, and imported factors are as they were given.
    is_exact = definition.preset or definition.algorithm == "imported" or not model.needs_training
    with working_on(cluster):
        retired, current = (NO_INDICES, state) if is_exact else _without_retired_items(state)
    if not cluster:
        require_memory(params, current, installation.settings)
    # Or what the last model's threads have freed would add to this one's peak.
    DERIVED.drop_orphans()
    give_back_free_memory()
    previous = None if cluster else last_fitted(installation, row)
    with installation.database.reading() as connection:
        context = FitContext(
            installation.settings,
            previous,
            factors.read(connection, dataset, name),
            progress,
            job.kind == "train",
            job.request.get("hurried", False),
            retired,
            int(state.item_stats.rows[retired].sum()),
        )
    with working_on(cluster):
        fitted = model.fit(params, current, context)
    files = model_files.write(installation.files, dataset.uid, definition, fitted, len(state.catalog))
    trained = {"at": iso(now()), "seconds": round(time.perf_counter() - started, 3), **state.counts}
    if context.routine:
        trained["routine"] = True
    if cluster:
        trained["spark"] = True
    if fitted.metadata.get("provisional"):
        trained["provisional"] = True
    counters = {counter: getattr(dataset, counter) for counter in ("version", "arrivals", "users", "erasures")}
    basis = {"definition": definition.model_dump(), **counters}
    return ModelRow(name, definition, files, trained, attempted_version=dataset.version, basis=basis)


def keep_sums(installation: Installation, dataset: Dataset, state: DatasetState) -> None:
    """Saves what a start would otherwise add up from the rows of a large snapshot. `state` is that of `dataset`."""
    if not dataset.snapshot or state.item_stats.size <= LARGE_ROWS or state.products:
        return
    if dataset.snapshot_version < dataset.data_version:
        if not (snapshot := snapshots.load(installation.files, dataset)).version:
            return
        state = DatasetState.of(state.catalog, state.user_index, state.policy, snapshot.rows)
    with installation.database.reading() as connection:
        rows = models.every(connection, dataset).values()
    serving = []
    for row in rows:
        model, params = row.definition.resolve()
        if not model.needs_training:
            serving.append(model(params, Fitted()))
        elif row.files:
            with suppress(Damaged):
                serving.append(model_files.load(installation.files, row.files))
    sums.save(installation.files, dataset.snapshot, state, trend_keys(serving, state))


def publish(
    installation: Installation,
    job: Job,
    dataset: Dataset,
    row: ModelRow,
    only_over: ModelRow | None = None,
    is_new: bool = False,
) -> None:
    """Makes a trained model the one that serves, unless it was deleted or its row is no longer `only_over`."""
    unused = set(row.folders) - set(only_over.folders if only_over else ())
    # Checking the files can take long, so it comes before the write lock.
    is_damaged = only_over and only_over.files and not installation.files.is_sound(only_over.files)
    try:
        with (
            installation.database.writing(dataset.name) as connection,
            editing(connection, dataset.name, data=False) as edit,
        ):
            jobs.require_running(connection, job)
            edit.require_past(dataset)
            before = models.every(connection, dataset).get(row.name)
            replaced = before if before is not None and only_over in (None, before) else None
            if replaced:
                previous = replaced.previous if is_damaged else _previous_after(replaced, row)
                row = replace(row, previous=previous).without_purged(edit.dataset)
            if is_published := replaced or (is_new and before is None):
                models.save(connection, dataset, row)
                if row.definition.algorithm != "imported":
                    factors.remove(connection, dataset, row.name)
        if is_published:
            unused = set(replaced.folders if replaced else ()) - set(row.folders)
    finally:
        for files in unused:
            installation.files.remove(files)


def _previous_after(old: ModelRow, new: ModelRow) -> dict[str, Any] | None:
    """The version to keep when `new` replaces `old`. It is `old`, unless that is no version worth going back to."""
    is_same_again = not old.learns_from_rows and old.attempted_version != NEVER and old.definition == new.definition
    if is_same_again or old.files in (None, new.files) or old.basis is None or old.is_provisional:
        return old.previous
    return {"files": old.files, "trained": old.trained, "basis": old.basis}
