"""The URL of a database that is imported from. No message repeats it, since it may hold a password."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, quote_plus

from sqlalchemy import Engine, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from app.errors import Invalid

_SECRET_NAME = r"\w*(?:pass|pwd|secret|token|key|credential)\w*"
# A parameter such as odbc_connect holds a whole connection string.
_INNER_SECRET = re.compile(rf"(?i)\b{_SECRET_NAME}\s*=\s*(\{{(?:[^}}]|\}}\}})*\}}|'[^']*'|[^;]+)")
# SQLAlchemy ends the user and the password at an @, so after a stray one it takes part of a password for the host.
_STRAY_AT = re.compile(r"[^:]+://(?:[^:/]*:[^@]*@.*@|[^:/]*:[^@]*\?\w+=[^@]*@|[^:/]*\?[^:/]*@)", re.DOTALL)
# By the module that is missing, the package that has it.
_PACKAGES = {
    "psycopg": '"psycopg[binary]"',
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
}
# Without these, a server that has vanished would be waited for for many minutes.
_LIBPQ_TIMEOUTS = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10"}


class SourceUrl:
    def __init__(self, text: str) -> None:
        try:
            url = make_url(text.strip())
        except (ArgumentError, ValueError):
            raise Invalid(
                "A database's URL is like postgresql://user:password@host/name or sqlite:///shop.db."
            ) from None
        if _STRAY_AT.match(text):
            raise Invalid("In a database's URL, write an @ in the password or in a parameter as %40.")
        self._url = url.set(drivername=re.sub(r"^postgres\b", "postgresql", url.drivername))
        self.backend = self._url.get_backend_name()
        self._secrets = [url.password or ""]
        self._parameters = []
        for name, values in sorted(url.normalized_query.items()):
            for value in values:
                if re.search(_SECRET_NAME, name, re.IGNORECASE):
                    self._secrets.append(value)
                else:
                    self._secrets += [secret.strip("{}'") for secret in _INNER_SECRET.findall(value)]
                    self._parameters.append((name, _INNER_SECRET.sub("", value)))

    def identity(self) -> list[Any]:
        """What tells this database from another. A new password or driver does not change it."""
        url = self._url
        database = str(self._file()) if self.backend == "sqlite" else url.database
        return [self.backend, url.username, url.host, url.port, database, self._parameters]

    def without_secrets(self, message: str) -> str:
        spellings = {form for each in self._secrets for form in (each, quote(each), quote_plus(each), repr(each)[1:-1])}
        for secret in sorted(filter(None, spellings), key=len, reverse=True):
            message = message.replace(secret, "***")
        return message

    def engine(self) -> Engine:
        """It keeps no connection open between uses."""
        url = self._url
        if self.backend == "sqlite":
            if not (file := self._file()).is_file():
                raise Invalid(
                    f"There is no SQLite file {file}. A path from the root has four slashes: sqlite:////srv/shop.db."
                )
            url = url.set(database=file.as_uri()).update_query_dict({"uri": "true", "mode": "ro"})
        try:
            if url.get_dialect().is_async:
                raise Invalid(f"{url.drivername} is a driver for asyncio. Start the URL with {self.backend}://.")
            if url.get_driver_name() in ("psycopg", "psycopg2"):
                url = url.set(query={**_LIBPQ_TIMEOUTS, **url.query})
            return create_engine(url, poolclass=NullPool)
        except NoSuchModuleError:
            raise Invalid(
                f"SQLAlchemy knows no database {url.drivername!r}. Check the spelling, or install its dialect: "
                "https://docs.sqlalchemy.org/en/latest/dialects/ lists the packages."
            ) from None
        except ModuleNotFoundError as error:
            module = (error.name or url.get_driver_name()).partition(".")[0]
            raise Invalid(
                f"The driver for {url.drivername} is missing. Install it: pip install {_PACKAGES.get(module, module)}"
            ) from None

    def _file(self) -> Path:
        name = self._url.database or ""
        return Path(name.removeprefix("file:") if "uri" in self._url.query else name).expanduser().resolve()
