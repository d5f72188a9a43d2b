"""Defining, describing and deleting models."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal, NotRequired

import numpy as np
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.artifacts.installation import Installation
from app.engine.content.space import SpaceParams
from app.engine.content.text import require_libraries
from app.engine.models.profiles import ProfileModel
from app.engine.registry import ALGORITHMS, BUILT_IN, Definition
from app.errors import Conflict, Invalid
from app.service.replies import MAX_N, Count, Cursor, Listing, page
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import jobs, models
from app.store.edit import editing
from app.store.jobs import Job
from app.store.models import ModelRow
from app.training.budget import require_memory
from app.training.schedule import next_training
from app.values import SECOND, Strict, iso, now


class ModelReply(TypedDict):
    name: str
    algorithm: str
    params: dict[str, Any]
    state: Literal["ready", "stale", "untrained", "unavailable"]
    trained: dict[str, Any] | None
    reason: str | None
    waiting_for: str | None
    """What must happen before it is trained again, or null if it is up to date."""
    weights: NotRequired[dict[str, Any]]
    held_out: NotRequired[dict[str, Any] | None]
    tuning: NotRequired[dict[str, Any]]


def describe(installation: Installation, loaded: LoadedDataset, names: Iterable[str]) -> list[ModelReply]:
    with installation.database.reading() as connection:
        queue = [job for job in jobs.unfinished(connection) if job.kind != "import"]
    return [_described(loaded, name, _waiting_for(installation, loaded, loaded.row(name), queue)) for name in names]


def _waiting_for(installation: Installation, loaded: LoadedDataset, row: ModelRow, queue: list[Job]) -> str | None:
    dataset = loaded.dataset
    is_behind = row.is_stale(dataset) or (row.files is not None and row.name not in loaded.models)
    for job in queue:
        trains_it = job.request.get("name") == row.name or (is_behind and job.kind in ("train", "spark"))
        if job.dataset == dataset.name and trains_it:
            turn = "other jobs, which come before" if any(other.owner for other in queue) else "a trainer to take"
            return f"the end of the running job {job.id}" if job.owner else f"{turn} the job {job.id}"
    if not is_behind:
        return None
    if not installation.settings.auto_train or (planned := next_training(dataset)) is None:
        return f"a call of POST /v1/datasets/{dataset.name}/train"
    if planned.at <= now():
        return "other jobs, which come first" if queue else "a trainer to start it"
    return f"{planned.waits_for}, expected at {iso(planned.at // SECOND * SECOND + SECOND)}"


def _described(loaded: LoadedDataset, name: str, waiting_for: str | None) -> ModelReply:
    row, model = loaded.row(name), loaded.models.get(name)
    params = model.params if model else row.definition.resolve()[1]
    return {
        "name": name,
        "algorithm": row.definition.algorithm,
        "params": params.model_dump(mode="json") | (model.chosen if model else {}),
        "state": ("stale" if row.is_stale(loaded.dataset) else "ready")
        if model
        else "unavailable"
        if row.reason
        else "untrained",
        "trained": row.trained and {key: value for key, value in row.trained.items() if key != "routine"},
        "reason": row.reason,
        "waiting_for": waiting_for,
        **(model.findings if model else {}),  # type: ignore[typeddict-item]
    }


class Algorithm(TypedDict):
    name: str
    parameters: dict[str, Any]
    textbook: dict[str, Any]


def algorithms() -> list[Algorithm]:
    return [
        {"name": name, "parameters": model.Parameters.model_json_schema(), "textbook": model.Parameters.textbook}
        for name, model in ALGORITHMS.items()
        if name != "imported"
    ]


class FeatureOptions(Strict):
    q: str = ""
    """Text to find in the features' names."""
    n: Count = MAX_N
    cursor: Cursor = 0


class FeatureRow(TypedDict):
    name: str
    df: int
    idf: float


def features(loaded: LoadedDataset, name: str, options: FeatureOptions) -> Listing[FeatureRow]:
    if not isinstance(model := loaded.model(name), ProfileModel):
        raise Invalid(f"The model {name!r} has no features. Use a content model.")
    space, wanted = model.space, options.q.casefold()
    matching = [k for k in np.argsort(-space.df, kind="stable").tolist() if wanted in space.names[k].casefold()]
    shown = matching[options.cursor : options.cursor + options.n + 1]
    rows = [{"name": space.names[k], "df": int(space.df[k]), "idf": float(space.idf[k])} for k in shown]
    return page(rows, options.n, options.cursor + options.n)


async def define(service: Service, loaded: LoadedDataset, name: str, definition: Definition) -> Job:
    params = definition.resolve()[1]
    params.check(loaded.state)
    if isinstance(params, SpaceParams):
        require_libraries(params.text)
    require_memory(params, loaded.state, service.installation.settings)
    job = await service.write(_queue, loaded.dataset.name, name, definition)
    service.trainer.wake()
    return job


def _queue(connection: Connection, dataset: str, name: str, definition: Definition) -> Job:
    with editing(connection, dataset, data=False) as edit:
        if name not in models.every(connection, edit.dataset):
            models.save(connection, edit.dataset, ModelRow(name, definition))
    return jobs.add(connection, Job(dataset, "model", {"name": name, "definition": definition.model_dump()}))


async def delete(service: Service, loaded: LoadedDataset, name: str) -> None:
    """Deletes a model, or resets a built-in one to its defaults."""
    loaded.row(name)
    files = await service.write(_remove, loaded.dataset.name, name)
    await asyncio.to_thread(service.installation.files.remove, files)


def _remove(connection: Connection, dataset: str, name: str) -> str | None:
    with editing(connection, dataset, data=False) as edit:
        row = models.every(connection, edit.dataset).get(name)
        for place, options in edit.dataset.stored_options():
            if options.get("model") == name and name not in BUILT_IN:
                raise Conflict(f"T{place[1:]} uses the model {name!r}. Change or delete it first.")
        models.remove(connection, edit.dataset, name)
        for job in jobs.unfinished(connection):
            if (job.dataset, job.kind, job.request.get("name")) == (dataset, "model", name):
                jobs.finish(connection, job, Conflict(f"The model {name!r} was deleted before it was trained."))
        if name in BUILT_IN:
            edit.calls_for_retraining()
    return row.files if row else None
