"""Defining, describing and deleting models."""

import asyncio
from collections.abc import Iterable
from typing import Any, Literal, NotRequired

import numpy as np
from pydantic import model_validator
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.artifacts.installation import Installation
from app.engine.content.space import SpaceParams
from app.engine.content.text import require_libraries
from app.engine.data.state import DatasetState
from app.engine.fitting import Params
from app.engine.models.profiles import ProfileModel
from app.engine.registry import ALGORITHMS, BUILT_IN, Definition
from app.errors import Conflict, Invalid
from app.service import echoes
from app.service.replies import MAX_N, Count, Cursor, Listing, page
from app.service.runtime.loaded import LoadedDataset
from app.service.service import Service
from app.store import jobs, models
from app.store.edit import Edit, editing
from app.store.jobs import Job
from app.store.models import ModelRow
from app.training.budget import require_memory
from app.training.schedule import next_training
from app.values import SECOND, Strict, iso, now


class ModelReply(TypedDict):
    name: str
    algorithm: str
    params: dict[str, Any]
    preset: str | None
    inferred: dict[str, Any]
    """The parameters above that were not set to those values. Sent back with this, they stay as they were set."""
    requested: dict[str, Any]
    """What was set for those of them that training had to change."""
    state: Literal["ready", "stale", "untrained", "unavailable"]
    trained: dict[str, Any] | None
    reason: str | None
    waiting_for: str | None
    """What must happen before it is trained again, or null if it is up to date."""
    held: bool
    """Whether it was rolled back, and is not retrained until it is released."""
    previous: dict[str, Any] | None
    """The `definition` and the `trained` of the version that a rollback would serve."""
    rejected: dict[str, Any] | None
    """The figures of the last automatic retraining, if it was clearly worse and was not published."""
    weights: NotRequired[dict[str, Any]]
    held_out: NotRequired[dict[str, Any] | None]
    tuning: NotRequired[dict[str, Any]]


class ModelBody(Definition):
    """A definition, or a whole reply of `GET`."""

    held: bool = False
    """With true and the definition that it has, a model that is held stays held and is not trained."""

    @model_validator(mode="before")
    @classmethod
    def _from_reply(cls, given: Any) -> Any:
        if not echoes.is_echo(given):
            return given
        body = echoes.without_fields(given, ModelReply.__annotations__.keys() - cls.model_fields.keys())
        if isinstance(params := body.get("params"), dict) and isinstance(requested := given.get("requested", {}), dict):
            kept = {name: value for name, value in requested.items() if name in params}
            body["params"] = kept | echoes.without_inferred(params, given["inferred"])
        return body


def describe(installation: Installation, loaded: LoadedDataset, names: Iterable[str]) -> list[ModelReply]:
    with installation.database.reading() as connection:
        queue = [job for job in jobs.unfinished(connection) if job.kind != "import"]
    return [_described(loaded, name, _waiting_for(installation, loaded, loaded.row(name), queue)) for name in names]


def _waiting_for(installation: Installation, loaded: LoadedDataset, row: ModelRow, queue: list[Job]) -> str | None:
    dataset = loaded.dataset
    is_behind = row.is_stale(dataset) or (row.files is not None and row.name not in loaded.models)
    if row.is_held(dataset):
        return f"a call of POST /v1/datasets/{dataset.name}/models/{row.name}/release"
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
    if model and row.serves_its_definition:
        params = model.params.model_dump(mode="json") | model.chosen
    else:
        params = row.definition.resolve()[1].model_dump(mode="json")
    given, previous = row.definition.params, row.previous_version(loaded.dataset)
    inferred = echoes.without_inferred(params, given)
    return {
        "name": name,
        "algorithm": row.definition.algorithm,
        "params": params,
        "preset": row.definition.preset,
        "inferred": inferred,
        "requested": {name: value for name, value in given.items() if name in inferred},
        "state": ("stale" if row.is_stale(loaded.dataset) else "ready")
        if model
        else "unavailable"
        if row.reason
        else "untrained",
        "trained": _trained(row),
        "reason": row.reason,
        "waiting_for": waiting_for,
        "held": row.is_held(loaded.dataset),
        "previous": {"definition": previous.definition.model_dump(), "trained": _trained(previous)}
        if previous
        else None,
        "rejected": row.rejected
        and row.rejected | {"since": iso(row.rejected["since"]), "until": iso(row.rejected_until)},
        **(model.findings if model else {}),  # type: ignore[typeddict-item]
    }


def _trained(row: ModelRow) -> dict[str, Any] | None:
    return row.trained and {key: value for key, value in row.trained.items() if key != "routine"}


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


def check(definition: Definition, state: DatasetState) -> Params:
    params = definition.resolve()[1]
    params.check(state)
    if isinstance(params, SpaceParams):
        require_libraries(params.text)
    return params


async def define(service: Service, loaded: LoadedDataset, name: str, body: ModelBody) -> Job:
    definition = Definition(**body.model_dump(exclude={"held"}))
    is_same = name in loaded.rows and loaded.rows[name].definition == definition
    request: dict[str, Any] = {"name": name, "stays_held": is_same and body.held}
    # An imported model that is sent back is made from its stored factors again.
    if not (is_same and definition.algorithm == "imported"):
        require_memory(check(definition, loaded.state), loaded.state, service.installation.settings)
        request["definition"] = definition.model_dump()
    job = await service.write(_queue, loaded.dataset.name, definition, request)
    service.trainer.wake()
    return job


def _queue(connection: Connection, dataset: str, definition: Definition, request: dict[str, Any]) -> Job:
    with editing(connection, dataset, data=False) as edit:
        if request["name"] not in models.every(connection, edit.dataset):
            models.save(connection, edit.dataset, ModelRow(request["name"], definition))
    return jobs.add(connection, Job(dataset, "model", request))


async def delete(service: Service, loaded: LoadedDataset, name: str) -> None:
    """Deletes a model, or resets a built-in one to its defaults."""
    loaded.row(name)
    for files in await service.write(_delete, loaded.dataset.name, name):
        await asyncio.to_thread(service.installation.files.remove, files)


def _delete(connection: Connection, dataset: str, name: str) -> list[str]:
    with editing(connection, dataset, data=False) as edit:
        return remove(edit, name)


def remove(edit: Edit, name: str) -> list[str]:
    """Returns the model's files, which are to be removed after the commit."""
    row = models.every(edit.connection, edit.dataset).get(name)
    for place, options in edit.dataset.stored_options():
        if options.get("model") == name and name not in BUILT_IN:
            raise Conflict(f"T{place[1:]} uses the model {name!r}. Change or delete it first.")
    models.remove(edit.connection, edit.dataset, name)
    call_off_jobs(edit, name)
    if name in BUILT_IN:
        edit.calls_for_retraining()
    return row.folders if row else []


def call_off_jobs(edit: Edit, name: str) -> None:
    for job in jobs.unfinished(edit.connection):
        if (job.dataset, job.kind, job.request.get("name")) == (edit.dataset.name, "model", name):
            jobs.finish(
                edit.connection, job, Conflict(f"The model {name!r} was deleted or replaced before it was trained.")
            )
