"""Waiting for a job, and its result."""

import asyncio
from typing import Any

from app.artifacts.installation import Installation
from app.errors import from_record
from app.store.jobs import Job
from app.training import jobs


def result_of(job: Job) -> dict[str, Any]:
    """Raises the problem of a job that failed."""
    assert job.outcome is not None
    if job.status == "failed":
        raise from_record(job.outcome)
    return job.outcome


async def finished(installation: Installation, job: Job) -> Job:
    pause = 0.005
    while job.status == "running":
        await asyncio.sleep(pause := min(pause * 1.3, 0.1))
        job = await asyncio.to_thread(jobs.read, installation, job.dataset, job.id)
    result_of(job)
    return job
