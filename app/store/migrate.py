"""Brings a database to the current schema."""

import threading
from importlib import resources
from typing import TYPE_CHECKING

from sqlalchemy import column, inspect, select, table

from app.errors import Conflict
from app.store.database import Database
from app.store.locks import Locks

if TYPE_CHECKING:
    from alembic.config import Config

_VERSION = table("alembic_version", column("version_num"))
# Alembic keeps its connection in a global, and the database and the list log are migrated on different threads.
_ALEMBIC = threading.Lock()


def configuration() -> "Config":
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(resources.files("app.migrations")).replace("%", "%%"))
    return config


def revisions() -> list[str]:
    """In order. A migration's file name begins with its revision."""
    files = (resources.files("app.migrations") / "versions").iterdir()
    return sorted(file.name.partition("_")[0] for file in files if file.name[0].isdigit())


def migrate(database: Database, locks: Locks, target: str = "head") -> None:
    known = revisions()
    with locks.named("migration"):
        # Only read at first: another process may hold the write lock for a long import.
        with database.reading() as connection:
            current = connection.scalar(select(_VERSION)) if inspect(connection).has_table(_VERSION.name) else None
        if current == known[-1]:
            return
        if current is not None and current not in known:
            raise Conflict(f"A newer Likewise wrote this database (schema {current}). Upgrade Likewise to open it.")
        # Imported here, as it would slow the start of every command.
        from alembic import command

        with database.writing() as connection, _ALEMBIC:
            config = configuration()
            config.attributes["connection"] = connection
            command.upgrade(config, target)
