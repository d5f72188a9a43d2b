"""The job that compares models: each is trained afresh without the held-out rows."""

import time
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from app.artifacts.installation import Installation
from app.engine.evaluation.comparison import compare
from app.engine.evaluation.evaluator import Evaluator
from app.engine.evaluation.holdout import EvaluationOptions
from app.engine.fitting import CannotTrain, FitContext
from app.engine.registry import FOR_SCENARIOS
from app.errors import Conflict
from app.progress import Progress, within
from app.store import evaluations, jobs
from app.store.jobs import Job
from app.training.budget import TooLargeToTrain, require_memory
from app.training.fitting import last_fitted, read_dataset
from app.values import OrText, iso, now, split_at_commas

POPULAR = "popular"


class EvaluationRequest(EvaluationOptions):
    models: (
        Annotated[list[str], Field(min_length=1, max_length=50), BeforeValidator(split_at_commas), OrText()] | None
    ) = None
    """The default is every model but `together`, `rising` and `newest`. `popular` is always among them."""


def evaluate(installation: Installation, job: Job, progress: Progress) -> dict[str, Any]:
    request = EvaluationRequest(**job.request["options"])
    dataset, state, rows = read_dataset(installation, job.dataset)
    evaluator = Evaluator(state, request)
    asked = request.models or [name for name in rows if name not in FOR_SCENARIOS]
    names = [name for name in dict.fromkeys([POPULAR, *asked]) if name in rows]
    results, skipped, measured = [], {}, {}
    for done, name in enumerate(names):
        part, definition = within(progress, done / len(names), (done + 1) / len(names)), rows[name].definition
        if definition.algorithm == "imported":
            skipped[name] = "Its factors cannot be trained again without the held-out rows."
            continue
        algorithm, params = definition.resolve()
        context, started = (
            FitContext(installation.settings, last_fitted(installation, rows[name]), progress=within(part, 0, 0.7)),
            time.perf_counter(),
        )
        try:
            require_memory(params, state, installation.settings)
            model = algorithm(params, algorithm.fit(params, evaluator.state, context))
        except (CannotTrain, TooLargeToTrain) as refusal:
            skipped[name] = refusal.detail
            continue
        seconds = round(time.perf_counter() - started, 3)
        measured[name] = evaluator.measure(model, within(part, 0.7, 1))
        # The first model is `popular`, unless that name was given to one that had to be skipped.
        baseline = next(iter(measured.values()))
        about = {"model": name, "algorithm": definition.algorithm, "training_seconds": seconds}
        results.append(about | evaluator.report(measured[name], baseline))
    if not measured:
        raise Conflict(" ".join(["No model could be measured.", *(f"{name}: {why}" for name, why in skipped.items())]))
    result = {
        "id": job.id,
        "created_at": iso(now()),
        "protocol": evaluator.description(),
        "results": results,
        "comparison": compare({name: each.ndcg for name, each in measured.items()}),
        "skipped": skipped,
    }
    with installation.database.writing(job.dataset) as connection:
        jobs.require_running(connection, job)
        evaluations.add(connection, dataset, result)
    return result
