"""Moves an installation to another database."""

from contextlib import closing

from app.artifacts.home import Home, published
from app.errors import Conflict
from app.store.migrate import migrate
from app.store.opening import open_database
from app.store.transfer import transfer


def copy_database(home: Home, url: str) -> None:
    """As of one moment, whole or not at all."""
    with closing(open_database(url, home.locks)) as target:
        migrate(target, home.locks)
        with home.database.reading() as source, target.writing() as connection:
            transfer(source, connection)


def move(home: Home, url: str) -> None:
    if home.database.leases.others_are_alive():
        raise Conflict(
            "Likewise is running on this database, and what it stored from now on would stay behind. Stop it first."
        )
    with home.database.reading() as connection:
        names = published(connection)
    for name in names:
        home.files.ensure_kept(name)
    copy_database(home, url)
