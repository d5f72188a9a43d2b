"""Keys, and what their holders may do."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NotRequired, cast, get_args

from pydantic import BeforeValidator, Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from app.artifacts import key_file
from app.artifacts.installation import Installation
from app.errors import Conflict, Forbidden
from app.settings import Settings
from app.store import keys
from app.values import Id, Name, OrText, Strict, iso, now, split_at_commas

# Each includes those before it.
Scope = Literal["read", "write", "admin"]
SCOPES = get_args(Scope)


# In place of a stored key's id: the operator's key, and a call that an open server takes with no key.
OPERATOR_KEY, NO_KEY = "operator", "none"


@dataclass(frozen=True)
class UserToken:
    dataset: str
    user: str
    event_types: tuple[str, ...]
    issued_at: int


@dataclass(frozen=True)
class Caller:
    scope: str
    # None is all of them, and the installation itself.
    datasets: list[str] | None = None
    key_id: str = NO_KEY
    token: UserToken | None = None

    def reaches(self, dataset: str | None) -> bool:
        return self.datasets is None or dataset in self.datasets

    def require(self, scope: Scope, dataset: str | None) -> None:
        """Raises unless the caller has this scope on the dataset. None is the installation, which any key may read."""
        if (dataset is not None or scope != "read") and not self.reaches(dataset):
            raise Forbidden(f"This key is only for these datasets: {', '.join(self.datasets or ())}.")
        if SCOPES.index(self.scope) < SCOPES.index(scope):
            raise Forbidden(f"This needs a key with the scope {scope!r}, and this key has {self.scope!r}.")


OPERATOR, LOCAL = Caller("admin", key_id=OPERATOR_KEY), Caller("admin")


class KeyRequest(Strict):
    scope: Scope = "read"
    """`read` asks questions, `write` also changes data, and `admin` also settings and models."""
    datasets: (
        Annotated[list[Name], Field(min_length=1, max_length=1000), BeforeValidator(split_at_commas), OrText()] | None
    ) = None
    """The default is all, present and future."""
    name: Id | None = None
    """A note of what it is for."""


class KeyReply(TypedDict):
    id: str
    name: str | None
    scope: Scope
    datasets: list[str] | None
    created_at: str
    key: NotRequired[str]


def _digest(key: bytes) -> str:
    # Keys are long and random, so a slow hash would add nothing.
    return hashlib.sha256(key).hexdigest()


def operator_key(settings: Settings) -> str | None:
    """The admin key that is not in the database. LIKEWISE_API_KEY takes the place of the one in the key file."""
    # A secret often ends in a line break, which no header could carry.
    return settings.api_key.get_secret_value().strip() if settings.api_key else key_file.read(settings.key_file)


def make_first_key(installation: Installation) -> bool:
    """Makes the admin key if the installation has no key at all, and returns whether it did."""
    return (
        not installation.settings.api_key
        and not every(installation)
        and key_file.make_if_missing(installation.settings.key_file)
    )


def rotate(connection: Connection, settings: Settings) -> str:
    """Puts a new key in the key file. Running servers read the file again, since the keys' version changes."""
    if settings.api_key:
        raise Conflict("The admin key is LIKEWISE_API_KEY. To replace it, change that and restart the server.")
    keys.raise_version(connection)
    return key_file.replace(settings.key_file)


class Keyring:
    """The keys as of one version. Every request checks that, so a revocation holds at once on every worker."""

    def __init__(self, installation: Installation) -> None:
        with installation.database.reading() as connection:
            self.version, self._secret, rows = keys.with_digests(connection)
        self._holders = {digest: Caller(*rest) for digest, *rest in rows}
        if admin := operator_key(installation.settings):
            self._holders[_digest(admin.encode())] = OPERATOR
        self._digests = {caller.key_id: digest for digest, caller in self._holders.items()}
        if installation.settings.open:
            self._digests[NO_KEY] = ""

    def holder_of(self, key: bytes) -> Caller | None:
        """The caller whose key this is, or None if it is not valid."""
        return self._holders.get(_digest(key))

    def signing_key(self, issuer: str, dataset_uid: str | None) -> bytes | None:
        """The secret that signs tokens. It depends on the issuing key and the dataset, so a token outlives neither."""
        if issuer not in self._digests or dataset_uid is None:
            return None
        return hmac.digest(self._secret.encode(), f"{self._digests[issuer]} {dataset_uid}".encode(), hashlib.sha256)


def _reply(row: dict[str, Any]) -> KeyReply:
    return cast(KeyReply, row | {"created_at": iso(row["created_at"])})


def create(connection: Connection, request: KeyRequest) -> KeyReply:
    """Makes and stores a key. The reply is the only time that the key itself is shown."""
    key = f"lw_{secrets.token_urlsafe(32)}"
    row = {"id": secrets.token_hex(4), **request.model_dump(), "created_at": now()}
    keys.add(connection, row | {"digest": _digest(key.encode())})
    return _reply(row | {"key": key})


def every(installation: Installation) -> list[KeyReply]:
    with installation.database.reading() as connection:
        return list(map(_reply, keys.every(connection)))


def revoke(connection: Connection, id_: str) -> None:
    keys.remove(connection, id_)
