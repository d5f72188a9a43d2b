"""An installation's folder and database, as every one of its processes opens them."""

import os
import secrets
import threading
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import Connection, select

from app.artifacts.files import Files
from app.errors import Conflict, Invalid
from app.settings import Settings
from app.store.locks import Locks
from app.store.log.database import Log
from app.store.opening import file_of, open_database
from app.store.tables import datasets, models


class Installation:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        # A wrong URL is refused before anything is made.
        file_of(settings.url)
        # Locks, uploads and the progress of jobs: nothing that outlives the processes.
        self.run = settings.home / "run"
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.run.mkdir(exist_ok=True)
        if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111 - `Path` raises if there is none
            # A service's user often has no home folder, in which compiled code and downloads would be kept.
            os.environ.setdefault("XDG_CACHE_HOME", str(settings.home / "cache"))
        with ExitStack() as opened:
            self.locks = opened.enter_context(closing(Locks(self.run)))
            self.files = self._files()
            self.database = opened.enter_context(closing(open_database(settings.url, self.locks)))
            # Or each would find the others' models missing, and train them again without end.
            if not self.database.leases.shares_store(self._place_of_files):
                raise Conflict(
                    "Another Likewise on this database keeps its model files elsewhere. "
                    "Give all of them the same LIKEWISE_MODEL_STORE, or one LIKEWISE_HOME."
                )
            self._opened = opened.pop_all()
        self._log: Log | None = None
        self._opening = threading.Lock()

    @property
    def log(self) -> Log:
        """It is opened on its first use, so that a log that cannot be opened stops nothing else."""
        with self._opening:
            if self._log is None:
                self._log = self._opened.enter_context(closing(Log(self.database, self.locks)))
            return self._log

    def close(self) -> None:
        self._opened.close()

    def _place_of_files(self) -> str:
        """Identifies where the model files are. A home folder gets a random mark, as two machines may share a path."""
        if self.settings.model_store:
            return self.settings.model_store.rstrip("/")
        with self.locks.named("mark"):
            if not (mark := self.settings.home / "mark").exists():
                mark.write_text(secrets.token_hex(8))
            return mark.read_text()

    def _files(self) -> Files:
        root, store = self.settings.home / "models", self.settings.model_store
        if store is None:
            return Files(root)
        if not find_spec("obstore"):
            raise Invalid('LIKEWISE_MODEL_STORE comes with the `postgres` extra. In a clone: pip install ".[postgres]"')
        if Path(store).expanduser().resolve().is_relative_to(root.resolve()):
            raise Invalid(f"{root} is for this replica's copies. Name another folder as LIKEWISE_MODEL_STORE.")
        from app.artifacts.model_store import SharedFiles

        return SharedFiles(root, store, self.run / self.locks.process)


def published(connection: Connection, with_previous: bool = True) -> dict[str, str]:
    """Each folder of arrays that the database names, with the name of its dataset."""
    names = select(datasets.c.name, datasets.c.snapshot)
    rows = select(datasets.c.name, models.c.files, models.c.previous).join(models, models.c.dataset == datasets.c.id)
    found = {folder: name for name, folder in connection.execute(names) if folder}
    for name, files, previous in connection.execute(rows):
        if files:
            found[files] = name
        if previous and with_previous:
            found[previous["files"]] = name
    return found
