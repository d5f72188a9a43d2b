import asyncio
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field

from app.api.inputs import limited_body
from app.api.job_replies import JobState, Waiting, as_job, job_response
from app.api.routing import TheService, router
from app.errors import Invalid
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.service.data import demo, undo, uploads
from app.service.data.import_reports import ImportResult
from app.service.data.imports import ImportFile
from app.service.data.undo import PastImport
from app.service.data.uploads import Preview
from app.service.replies import Listing
from app.service.service import Service
from app.values import Id, Name

routes = router("Imports and jobs", changing="write")
FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class FileOptions(ImportOptions):
    kind: Kind
    """What the file holds."""
    filename: Annotated[str, Field(max_length=1000)] = "upload"
    """The file's name, which tells MovieLens files apart."""


class Upload(FileOptions, Waiting):
    pass


class ImportJob(JobState):
    result: ImportResult | None


async def _received(service: Service, request: Request, options: FileOptions) -> ImportFile:
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise Invalid("The body must be the file itself, not a form. With curl, use --data-binary @FILE.")
    body = limited_body(request, service.installation.settings.max_upload_bytes)
    return await uploads.received(service.installation, options.kind, options.filename, body)


@routes.post("/imports", openapi_extra=FILE_BODY, **as_job(ImportJob))
async def import_file(
    service: TheService, request: Request, dataset: Name, query: Annotated[Upload, Query()]
) -> Response:
    """Loads the file that is the body, whole or not at all."""
    job = await uploads.start(
        service, dataset, await _received(service, request, query), query, request.scope["caller"]
    )
    return await job_response(service, job, query.wait)


@routes.get("/imports")
def list_imports(service: TheService, dataset: Name) -> Listing[PastImport]:
    """The recent imports with their reports, newest first. Those of the command line are among them."""
    return undo.recent(service.installation, dataset)


@routes.delete("/imports/{job}")
async def undo_import(service: TheService, request: Request, dataset: Name, job: Id) -> PastImport:
    """Undoes an import: brings back what it replaced, removes what it created, and keeps what was written since."""
    may_retype = request.scope["caller"].scope == "admin"
    return await asyncio.wrap_future(
        service.importer.submit(dataset, undo.undo, service.installation, dataset, job, may_retype)
    )


@routes.post("/imports/preview", openapi_extra=FILE_BODY)
async def preview_file(
    service: TheService, request: Request, dataset: Name, query: Annotated[FileOptions, Query()]
) -> Preview:
    """A file's columns and first rows, with what an import would report or why it would fail. Nothing is stored."""
    source = await _received(service, request, query)
    work = service.importer.submit(
        dataset, uploads.preview, service.installation, dataset, source, query, request.scope["caller"]
    )
    return await asyncio.wrap_future(work)


@routes.post("/demo", **as_job(ImportJob))
async def load_demo(service: TheService, dataset: Name, query: Annotated[Waiting, Query()]) -> Response:
    """Creates this dataset from the bundled films."""
    return await job_response(service, await demo.start(service, dataset), query.wait)
