"""An installation's folder and database, as every one of its processes opens them."""

from sqlalchemy import Connection

from app.artifacts.files import Files
from app.settings import Settings
from app.store import datasets, models
from app.store.database import Database, file_of
from app.store.locks import Locks


class Home:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # A wrong URL is refused before anything is made.
        file_of(settings.url)
        # Locks, uploads and the progress of jobs: nothing that outlives the processes.
        self.run = settings.home / "run"
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.run.mkdir(exist_ok=True)
        self.files = Files(settings.home / "models")
        self.locks = Locks(self.run)
        self.database = Database(settings.url, self.locks)

    def close(self) -> None:
        self.locks.close()
        self.database.close()


def published(connection: Connection) -> dict[str, str]:
    """Each folder of arrays that the database names, with the name of its dataset."""
    return {
        folder: dataset.name
        for dataset in datasets.every(connection)
        for folder in (dataset.snapshot, *(row.files for row in models.every(connection, dataset).values()))
        if folder
    }
