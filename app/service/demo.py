"""The bundled dataset."""

from importlib import resources

from sqlalchemy import Connection

from app.artifacts.home import Home
from app.errors import Conflict
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.progress import Progress
from app.service.imports import ImportFile, Result, load
from app.service.service import Service
from app.store import datasets
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.training import jobs

DEMO = "demo"
KINDS: tuple[Kind, ...] = ("items", "users", "ratings", "events")


def _load(home: Home, name: str, progress: Progress, job: Job | None = None) -> Result:
    with resources.as_file(resources.files("app.data") / "items.csv") as items:
        sources = [ImportFile(kind, items.with_stem(kind), f"{kind}.csv") for kind in KINDS]
        return load(home, name, sources, ImportOptions(), progress, job)[0]


def load_demo(service: Service) -> None:
    """A dataset of that name is left as it is, with whatever was written to it."""
    if DEMO not in service.names():
        _load(service.home, DEMO, lambda _: None)


def _queue(connection: Connection, job: Job) -> Job:
    if datasets.find(connection, job.dataset):
        raise Conflict(f"The dataset {job.dataset!r} exists already. Load the demo under another name.")
    return job_rows.add(connection, job)


async def start(service: Service, name: str) -> Job:
    home = service.home
    job = await service.write(_queue, Job(name, "import", owner=home.locks.process))
    service.importer.submit(jobs.run, home, job, lambda progress: _load(home, name, progress, job))
    return job
