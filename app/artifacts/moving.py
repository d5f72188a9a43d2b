"""Moves an installation to another database."""

from contextlib import closing

from app.artifacts.installation import Installation, published
from app.errors import Conflict
from app.store import holds
from app.store.log import cursors
from app.store.log.database import Log
from app.store.log.tables import LOG
from app.store.migrate import migrate
from app.store.opening import open_database
from app.store.transfer import copy_tables, transfer

RUNNING = "Likewise is running on this database, and what it stored from now on would stay behind. Stop it first."


def copy_database(installation: Installation, url: str) -> None:
    """Copies the database to `url` as of one moment, whole or not at all, and then the list log."""
    with closing(open_database(url, installation.locks)) as target:
        migrate(target, installation.locks)
        # The log is read first. It catches up with a database that is ahead of it, whereas the reverse loses events.
        with installation.log.reading() as old_log, closing(Log(target, installation.locks)) as log:
            # A read transaction takes its moment from its first query.
            cursors.every(old_log)
            with installation.database.reading() as source, target.writing() as connection:
                transfer(source, connection)
            with log.writing() as connection:
                copy_tables(old_log, connection, LOG)


def move(installation: Installation, url: str) -> None:
    if installation.database.leases.others_are_alive():
        raise Conflict(RUNNING)
    installation.database.recover()
    with installation.database.reading() as connection:
        # A hold that is left belongs to a live process of another home folder.
        if holds.every(connection):
            raise Conflict(RUNNING)
        names = published(connection)
    for name in names:
        installation.files.ensure_kept(name)
    copy_database(installation, url)
