"""Jobs as replies."""

import asyncio
from typing import Any, NotRequired

from typing_extensions import TypedDict

from app.artifacts.installation import Installation
from app.errors import Problem
from app.store.jobs import Job, JobKind, Status
from app.training import jobs
from app.values import iso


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
    if job.status == "failed":
        reply["error"] = job.outcome
    return reply


def read(installation: Installation, dataset: str, id_: str) -> JobReply:
    return describe(installation, jobs.read(installation, dataset, id_))


def result_of(job: Job) -> dict[str, Any]:
    """Raises the problem of a job that failed."""
    assert job.outcome is not None
    if job.status == "failed":
        raise Problem(job.outcome["detail"], job.outcome["status"])
    return job.outcome


async def finished(installation: Installation, job: Job) -> Job:
    pause = 0.005
    while job.status == "running":
        await asyncio.sleep(pause := min(pause * 1.3, 0.1))
        job = await asyncio.to_thread(jobs.read, installation, job.dataset, job.id)
    result_of(job)
    return job
