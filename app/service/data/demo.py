"""The bundled dataset, and when it answers without a key."""

from contextlib import suppress
from importlib import resources

from sqlalchemy import Connection

from app.artifacts.installation import Installation
from app.errors import Conflict, NotFound
from app.formats.options import ImportOptions
from app.formats.rows import Kind
from app.progress import Progress
from app.service.access.keys import Caller
from app.service.data import demo_traffic
from app.service.data.import_reports import Result
from app.service.data.imports import ImportFile, load
from app.service.service import Service
from app.settings import Settings
from app.store import datasets
from app.store import jobs as job_rows
from app.store.database import Head
from app.store.edit import editing
from app.store.jobs import Job
from app.store.log.database import LogDamaged
from app.training import jobs

DEMO = "demo"
KINDS: tuple[Kind, ...] = ("items", "users", "ratings", "events")
# Whoever calls the demo with no key. Only the routes that are marked for the demo let them in.
VISITOR = Caller("write", [DEMO], key_id=DEMO)


def _load(installation: Installation, name: str, progress: Progress) -> Result:
    with resources.as_file(resources.files("app.data") / "items.csv") as items:
        sources = [ImportFile(kind, items.with_stem(kind), f"{kind}.csv") for kind in KINDS]
        return load(installation, name, sources, ImportOptions(), progress)[0]


def load_demo(service: Service) -> None:
    """Imports the bundled dataset, unless one of its name exists, and keeps its simulated traffic recent."""
    with service.installation.locks.named(DEMO):
        if DEMO not in service.names():
            _load(service.installation, DEMO, lambda _: None)
            service.submit(_mark, DEMO).result()
        if is_marked(service.installation):
            with suppress(LogDamaged):
                demo_traffic.play(service, DEMO)


def _mark(connection: Connection, name: str) -> None:
    with editing(connection, name, data=False) as edit:
        # Any write but the one that loaded the films may have brought someone's own data.
        edit.dataset.is_demo = edit.dataset.data_version == 1


def is_offered(settings: Settings) -> bool:
    """Whether the settings let the demo answer without a key. Setting LIKEWISE_API_KEY rules that out."""
    return settings.demo and not settings.api_key


def is_marked(installation: Installation) -> bool:
    """Whether the dataset of that name is the one that `--demo` loaded, with no file imported into it since."""
    with installation.database.reading() as connection:
        dataset = datasets.find(connection, DEMO)
    return dataset is not None and dataset.is_demo


async def takes_visitors(service: Service, head: Head) -> bool:
    try:
        return is_offered(service.installation.settings) and (await service.loaded(DEMO, head)).dataset.is_demo
    except NotFound:
        return False


def _queue(connection: Connection, job: Job) -> Job:
    if datasets.find(connection, job.dataset):
        raise Conflict(f"The dataset {job.dataset!r} exists already. Load the demo under another name.")
    return job_rows.add(connection, job)


async def start(service: Service, name: str) -> Job:
    installation = service.installation
    job = await service.write_shared(_queue, Job(name, "import", owner=installation.locks.process))

    def work(progress: Progress) -> Result:
        result = _load(installation, name, progress)
        demo_traffic.play(service, name)
        return result

    service.importer.submit(name, jobs.run, installation, job, work)
    return job
