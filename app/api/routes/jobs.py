from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.inputs import limited_body
from app.api.routing import TheService, router
from app.api.waiting import Waiting, as_job, job_response
from app.errors import Invalid
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.service import imports, jobs
from app.service.imports import ImportResult
from app.service.jobs import JobReply, JobState
from app.values import Id, Name

routes = router("Imports and jobs", changing="write")
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class Upload(ImportOptions, Waiting):
    kind: Kind
    """What the file holds."""
    filename: Annotated[str, Field(max_length=1000)] = "upload"
    """The file's name, which tells MovieLens files apart."""


class ImportJob(JobState):
    result: ImportResult | None


@routes.post("/imports", openapi_extra=FILE_BODY, **as_job(ImportJob))
async def import_file(
    service: TheService, request: Request, dataset: Name, query: Annotated[Upload, Query()]
) -> Response:
    """Loads the file that is the body, whole or not at all."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Invalid("The body must be the file itself, not a form. With curl, use --data-binary @FILE.")
    body = limited_body(request, service.home.settings.max_upload_bytes)
    job = await imports.upload(service, dataset, query.kind, query.filename, query, body)
    return await job_response(service, job, query.wait)


@routes.get("/jobs/{job}")
def get_job(service: TheService, dataset: Name, job: Id) -> JobReply:
    """A job's progress, and then its result or its error."""
    return jobs.read(service.home, dataset, job)
