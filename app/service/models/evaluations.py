"""Starting evaluations, and reading their results."""

from typing import Any, NotRequired, cast

from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.artifacts.installation import Installation
from app.engine.evaluation.accuracy import Estimate
from app.engine.evaluation.comparison import Comparison
from app.errors import NotFound, choices
from app.service.replies import Count, Cursor, Listing, page
from app.service.runtime.loaded import LoadedDataset
from app.store import datasets, evaluations, jobs, models
from app.store.jobs import Job
from app.training.evaluating import EvaluationRequest
from app.values import Strict


class PageOptions(Strict):
    n: Count = 10
    cursor: Cursor = 0


class ModelResult(TypedDict):
    model: str
    algorithm: str
    training_seconds: float
    metrics: dict[str, Estimate]
    short_histories: dict[str, Estimate]
    long_histories: dict[str, Estimate]


class Evaluation(TypedDict):
    id: str
    created_at: str
    protocol: dict[str, Any]
    results: list[ModelResult]
    # Evaluations that the first version stored have none.
    comparison: NotRequired[Comparison]
    skipped: dict[str, str]


def queue(connection: Connection, dataset: str, request: EvaluationRequest) -> Job:
    known = models.every(connection, datasets.get(connection, dataset))
    for name in request.models or ():
        if name not in known:
            raise NotFound(f"There is no model {name!r}. {choices(name, known)}")
    return jobs.add(connection, Job(dataset, "evaluation", {"options": request.model_dump()}))


def newest(installation: Installation, loaded: LoadedDataset, options: PageOptions) -> Listing[Evaluation]:
    with installation.database.reading() as connection:
        found = evaluations.newest(connection, loaded.dataset, options.cursor, options.n + 1)
    return page(found, options.n, options.cursor + options.n)


def get(installation: Installation, loaded: LoadedDataset, id_: str) -> Evaluation:
    with installation.database.reading() as connection:
        return cast(Evaluation, evaluations.get(connection, loaded.dataset, id_))


def remove(connection: Connection, dataset: str, id_: str) -> None:
    evaluations.remove(connection, datasets.get(connection, dataset), id_)
