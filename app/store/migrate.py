"""Brings a database to the current schema."""

from importlib import resources

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from app.errors import Conflict
from app.store.database import Database
from app.store.locks import Locks


def configuration() -> Config:
    config = Config()
    config.set_main_option("script_location", str(resources.files("app.migrations")).replace("%", "%%"))
    return config


def migrate(database: Database, locks: Locks, target: str = "head") -> None:
    config = configuration()
    revisions = [script.revision for script in ScriptDirectory.from_config(config).walk_revisions()]
    with locks.named("migration"):
        # Only read at first: another process may hold the write lock for a long import.
        with database.reading() as connection:
            current = MigrationContext.configure(connection).get_current_revision()
        if current == revisions[0]:
            return
        if current is not None and current not in revisions:
            raise Conflict(f"A newer Likewise wrote this database (schema {current}). Upgrade Likewise to open it.")
        with database.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, target)
