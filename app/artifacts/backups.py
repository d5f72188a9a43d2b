"""A whole installation as one tar file: the database at one moment, the files that it had published, and the log."""

import logging
import os
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from app.artifacts.files import READ_ONLY, Files, checksum
from app.artifacts.installation import Installation, published
from app.artifacts.moving import copy_database
from app.errors import Conflict, Invalid
from app.settings import Settings, sqlite_url
from app.store.log.database import LogDamaged, file_beside
from app.store.opening import file_of, open_database
from app.store.sqlite import Sqlite, remove_logs

log = logging.getLogger("likewise")
DATABASE, FILES = "likewise.db", "models"
LOG = file_beside(Path(DATABASE)).name


def has_database(settings: Settings) -> bool:
    return (file := file_of(settings.url)) is None or file.exists()


def back_up(installation: Installation, target: Path) -> None:
    """Writes a backup, even while serving. An earlier file at `target` stays until the new one is whole and on disk."""
    own = file_of(installation.settings.url)
    if target.is_dir() or not target.absolute().parent.is_dir() or target.resolve() == (own and own.resolve()):
        raise Invalid(f"A backup cannot be saved as {target}. Name a file of its own, in a folder that exists.")
    with installation.locks.named("backup"), _work_folder(target) as folder:
        copy, partial, pinned = folder / DATABASE, folder / "backup", Files(installation.locks.scratch() / FILES)
        # Before the copy as well as after it, as training may replace files while the copy is made.
        with installation.database.reading() as connection:
            _pin(installation.files, pinned, published(connection))
        if isinstance(installation.database, Sqlite):
            # The log first, since it catches up with a database that is ahead of it.
            try:
                installation.log.copy_to(file_beside(copy))
            except LogDamaged as damage:
                file_beside(copy).unlink(missing_ok=True)
                log.warning("The backup has no list log. %s", damage.detail)
            installation.database.copy_to(copy)
        else:
            copy_database(installation, sqlite_url(copy))
        with (
            closing(open_database(sqlite_url(copy), installation.locks)) as database,
            database.reading() as connection,
        ):
            names = published(connection)
        _pin(installation.files, pinned, names)
        partial.touch(mode=0o600)
        with tarfile.open(partial, "w", dereference=True) as archive:
            # What is left out is rebuilt after a restore.
            for name in filter(pinned.is_sound, names):
                archive.add(pinned.root / name, f"{FILES}/{name}")
            # The database is last, so that an archive which is cut short anywhere lacks it.
            for path in filter(Path.exists, (file_beside(copy), copy)):
                path.chmod(0o600)
                member = archive.gettarinfo(path, path.name)
                member.pax_headers = {"comment": _seal(path)}
                with path.open("rb") as file:
                    archive.addfile(member, file)
        shutil.rmtree(pinned.root, ignore_errors=True)
        _put_in_place(partial, target)


def restore(settings: Settings, source: Path) -> None:
    if (database := file_of(settings.url)) is None:
        raise Invalid(
            "A backup is restored as SQLite. Restore it without LIKEWISE_DATABASE_URL, then use `likewise move`."
        )
    if database.exists():
        raise Conflict(f"{database} exists already, and a restore never overwrites. Name an empty folder with --home.")
    settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _work_folder(settings.home / FILES) as folder, _work_folder(database) as beside_database:
        try:
            with tarfile.open(source) as archive:
                # A backup of the first release has no list log.
                names = [*({LOG} & set(archive.getnames())), DATABASE]
                seals = [archive.getmember(name).pax_headers.get("comment") for name in names]
                archive.extractall(folder, filter="data")
            is_whole = seals == [_seal(folder / name) for name in names]
        except (tarfile.TarError, KeyError, EOFError):
            is_whole = False
        if not is_whole:
            raise Invalid(f"{source} is not a whole backup. Make one with `likewise backup`.")
        for file in (folder / FILES).glob("*/*/*"):
            file.chmod(READ_ONLY)
        if (folder / FILES).exists():
            shutil.copytree(folder / FILES, settings.home / FILES, copy_function=shutil.move, dirs_exist_ok=True)
        # Last, so that an interrupted restore can be run again. The database may lie on another disk.
        file_beside(database).unlink(missing_ok=True)
        for name, target in ((LOG, file_beside(database)), (DATABASE, database)):
            remove_logs(target)
            if name in names:
                shutil.move(folder / name, beside_database)
                _put_in_place(beside_database / name, target)


def _seal(database: Path) -> str:
    return f"crc32 {checksum(database):08x}"


@contextmanager
def _work_folder(target: Path) -> Iterator[Path]:
    """A private folder on the target's disk. Its name is fixed, so the next run clears what a killed one left."""
    folder = target.absolute().with_name(f".{target.name}.partial")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _pin(files: Files, pinned: Files, names: Iterable[str]) -> None:
    """Hard-links these folders into `pinned`, so that they outlast a removal during the backup."""
    for name in filter(files.is_sound, set(names) - pinned.names()):
        try:
            shutil.copytree(files.root / name, pinned.root / name, copy_function=_link_or_copy)
        except (FileNotFoundError, shutil.Error):
            pinned.remove(name)


def _link_or_copy(source: str, target: str) -> None:
    try:
        os.link(source, target)
    except OSError:
        shutil.copy(source, target)


def _put_in_place(file: Path, target: Path) -> None:
    _flush(file)
    file.replace(target)
    if os.name == "posix":
        _flush(target.absolute().parent)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
