"""How a route answers with a job."""

from typing import Any

from fastapi import Response

from app.api.outputs import json_response
from app.service import jobs
from app.service.jobs import JobReply
from app.service.service import Service
from app.store.jobs import Job
from app.values import Strict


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
        return json_response(jobs.describe(service.installation, await jobs.finished(service.installation, job)))
    location = {"Location": f"/v1/datasets/{job.dataset}/jobs/{job.id}"}
    return json_response(jobs.describe(service.installation, job), 202, location)
