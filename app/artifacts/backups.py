"""A whole installation as one tar file: the database at one moment, and the files that it had published then."""

import shutil
import tarfile
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import make_url

from app.artifacts.home import Home
from app.errors import Conflict, Invalid
from app.settings import Settings
from app.store import datasets, models
from app.store.database import Database

DATABASE, FILES = "likewise.db", "models"


def back_up(home: Home, target: Path) -> None:
    """Safe while serving. An earlier file of that name stays until the new one is whole."""
    with TemporaryDirectory(dir=target.absolute().parent) as folder:
        copy, partial = Path(folder, DATABASE), Path(folder, "backup")
        home.database.copy_to(copy)
        database = Database(f"sqlite:///{copy}")
        with database.reading() as connection:
            every = datasets.every(connection)
            published = [row.files for dataset in every for row in models.every(connection, dataset).values()]
        database.close()
        partial.touch(mode=0o600)
        with tarfile.open(partial, "w") as archive:
            archive.add(copy, DATABASE)
            for name in filter(None, [*published, *(dataset.snapshot for dataset in every)]):
                # Files that training has replaced meanwhile are rebuilt after a restore.
                with suppress(FileNotFoundError):
                    archive.add(home.files.root / name, f"{FILES}/{name}")
        partial.replace(target)


def restore(settings: Settings, source: Path) -> None:
    database = Path(make_url(settings.url).database or "")
    if database.exists():
        raise Conflict(f"{database} exists already, and a restore never overwrites. Name an empty folder with --home.")
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with TemporaryDirectory(dir=settings.home) as folder:
        try:
            with tarfile.open(source) as archive:
                archive.getmember(DATABASE)
                archive.extractall(folder, filter="data")
        except (tarfile.TarError, KeyError):
            raise Invalid(f"{source} is not a whole backup. Make one with `likewise backup`.") from None
        if Path(folder, FILES).exists():
            shutil.copytree(Path(folder, FILES), settings.home / FILES, copy_function=shutil.move, dirs_exist_ok=True)
        # Last, so that an interrupted restore can be run again.
        shutil.move(Path(folder, DATABASE), database)
