"""From a URL to its database."""

from importlib.util import find_spec
from pathlib import Path

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from app.errors import Invalid
from app.store.database import Database
from app.store.locks import Locks
from app.store.sqlite import Sqlite


def parsed(text: str) -> URL:
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgresql", "postgres"):
        if "@" in (url.host or ""):
            raise Invalid("In a database's URL, write an @ in the password as %40, or give it as PGPASSWORD.")
        if not find_spec("psycopg"):
            raise Invalid('PostgreSQL needs the `postgres` extra. In a clone: pip install ".[postgres]"')
    elif url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise Invalid("A database's URL is like sqlite:////srv/likewise.db or postgresql://user:password@host/name.")
    return url


def file_of(text: str) -> Path | None:
    """The file that a SQLite URL names, or None for PostgreSQL."""
    url = parsed(text)
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def open_database(text: str, locks: Locks) -> Database:
    if file_of(text):
        return Sqlite(parsed(text), locks)
    from app.store.postgres import Postgres

    return Postgres(parsed(text), locks.process)
