from typing import Annotated

from fastapi import Query, Response

from app.api.job_replies import JobState, Waiting, as_job, job_response
from app.api.routing import TheDataset, TheService, router
from app.service.models import evaluations
from app.service.models.evaluations import Evaluation, PageOptions
from app.service.replies import Listing
from app.training.evaluating import EvaluationRequest
from app.values import Id, Name

routes = router("Evaluations")


class EvaluationJob(JobState):
    result: Evaluation | None


@routes.post("/evaluations", **as_job(EvaluationJob))
async def evaluate(
    service: TheService, dataset: Name, body: EvaluationRequest, query: Annotated[Waiting, Query()]
) -> Response:
    """Compares models on held-out rows, and says which differences are real. It is kept under the job's id."""
    return await job_response(service, await service.write(evaluations.queue, dataset, body), query.wait)


@routes.get("/evaluations")
def list_evaluations(
    service: TheService, loaded: TheDataset, query: Annotated[PageOptions, Query()]
) -> Listing[Evaluation]:
    """Finished evaluations, newest first."""
    return evaluations.newest(service.installation, loaded, query)


@routes.get("/evaluations/{evaluation}")
def get_evaluation(service: TheService, loaded: TheDataset, evaluation: Id) -> Evaluation:
    """One finished evaluation."""
    return evaluations.get(service.installation, loaded, evaluation)


@routes.delete("/evaluations/{evaluation}", status_code=204)
async def delete_evaluation(service: TheService, dataset: Name, evaluation: Id) -> None:
    """Forgets an evaluation."""
    await service.write(evaluations.remove, dataset, evaluation)
