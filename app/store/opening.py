"""From a URL to its database."""

import re
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from app.errors import Invalid
from app.store.database import Database
from app.store.locks import Locks
from app.store.sqlite import Sqlite

# libpq's way to name several servers, as in postgresql://user@one:5432,two:5433/name.
_SEVERAL_HOSTS = re.compile(r"(postgres[\w+]*://(?:[^@/]*@)?)([^@/?]*,[^@/?]*)([/?].*)?")
_HOST_AND_PORT = re.compile(r"\[?(.*?)\]?(?::(\d*))?")


def _url_of(text: str) -> URL:
    if not (several := _SEVERAL_HOSTS.fullmatch(text)):
        return make_url(text)
    start, servers, rest = several.groups("")
    found = (_HOST_AND_PORT.fullmatch(server) for server in servers.split(","))
    hosts, ports = zip(*(each.groups("") for each in found if each), strict=True)
    url = make_url(start + rest)
    query = {"host": unquote(",".join(hosts)), "port": ",".join(ports), "target_session_attrs": "primary"}
    return url.set(query=query | dict(url.query))


def parsed(text: str) -> URL:
    try:
        url = _url_of(text)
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
