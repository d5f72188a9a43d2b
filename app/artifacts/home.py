"""An installation's folder and database, as every one of its processes opens them."""

from app.artifacts.files import Files
from app.settings import Settings
from app.store.database import Database
from app.store.locks import Locks


class Home:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # Locks, uploads and the progress of jobs: nothing that outlives the processes.
        self.run = settings.home / "run"
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.run.mkdir(exist_ok=True)
        self.database = Database(settings.url)
        self.files = Files(settings.home / "models")
        self.locks = Locks(self.run)

    def close(self) -> None:
        self.locks.close()
        self.database.close()
