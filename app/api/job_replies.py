"""How a route answers with a job."""

from typing import Any, NotRequired

from fastapi import Response
from typing_extensions import TypedDict

from app.api.outputs import json_response
from app.api.problems import problem_document, status_of
from app.artifacts.installation import Installation
from app.errors import from_record
from app.service.jobs import finished
from app.service.service import Service
from app.store.jobs import Job, JobKind, Status
from app.training import jobs
from app.values import Strict, iso


class JobState(TypedDict):
    id: str
    kind: JobKind
    status: Status
    progress: float
    error: NotRequired[dict[str, Any] | None]
    created_at: str | None
    finished_at: str | None


class JobReply(JobState):
    result: dict[str, Any] | None


def describe(installation: Installation, job: Job) -> JobReply:
    reply: JobReply = {
        "id": job.id,
        "kind": job.kind,
        "status": job.status,
        "progress": jobs.progress_of(installation, job),
        "result": job.outcome if job.status == "done" else None,
        "created_at": iso(job.created_at),
        "finished_at": iso(job.finished_at),
    }
    if job.status == "failed" and job.outcome:
        reply["error"] = _error(job.outcome)
    return reply


def _error(stored: dict[str, Any]) -> dict[str, Any]:
    # Earlier releases stored the problem document itself.
    if "status" in stored:
        return stored
    return dict(problem_document(status_of(from_record(stored)), stored["detail"]))


def as_job(reply: type = JobReply) -> dict[str, Any]:
    """Arguments for the decorator of such a route."""
    return {
        "status_code": 202,
        "response_model": reply,
        "response_description": "The job has started.",
        "responses": {200: {"model": reply, "description": "With `wait=true`, the finished job."}},
    }


class Waiting(Strict):
    wait: bool = False
    """Answer when the job is done, with its result or its problem."""


async def job_response(service: Service, job: Job, wait: bool) -> Response:
    if wait:
        return json_response(describe(service.installation, await finished(service.installation, job)))
    location = {"Location": f"/v1/datasets/{job.dataset}/jobs/{job.id}"}
    return json_response(describe(service.installation, job), 202, location)
