"""Short-lived signed tokens, with which a browser acts for one user. Nothing about them is stored."""

import secrets
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256
from typing import Annotated, NotRequired

import jwt
from pydantic import Field, field_validator
from typing_extensions import TypedDict

from app.errors import Conflict, Unauthenticated
from app.event_types import EventType
from app.service.access.keys import Caller, Keyring, UserToken
from app.service.runtime.heads import Heads
from app.service.runtime.loaded import LoadedDataset
from app.values import DAY, SECOND, Duration, Id, Strict, as_duration, iso, now

ALGORITHM = "HS256"


class TokenRequest(Strict):
    user: Id | None = None
    """Left out, the token is for a guest, whose id is in the reply."""
    guest_secret: Annotated[str, Field(max_length=256)] | None = None
    """From a guest's earlier reply. The token is for that guest again or, with a `user`, the guest is merged first."""
    event_types: Annotated[list[EventType], Field(max_length=20)] = []
    """The types of event that it may send, with `rating` for ratings. Naming any takes a `write` key."""
    expires_in: Duration = "1h"
    """From a second to a day."""

    @field_validator("expires_in")
    @classmethod
    def _short(cls, duration: str | float) -> str | float:
        if not SECOND <= as_duration(duration) <= DAY:
            raise ValueError("a token lasts from a second to a day")
        return duration


class TokenReply(TypedDict):
    token: str
    user: str
    event_types: list[str]
    expires_at: str | None
    guest_secret: NotRequired[str]


def guest_of(secret: str) -> str:
    """A guest's id is a hash of their secret, so a browser cannot claim the id of anyone else."""
    return "guest-" + urlsafe_b64encode(sha256(secret.encode()).digest()[:12]).decode()


def issue(keyring: Keyring, loaded: LoadedDataset, caller: Caller, request: TokenRequest) -> TokenReply:
    name = loaded.dataset.name
    if request.event_types or (request.user and request.guest_secret):
        caller.require("write", name)
    if loaded.dataset.settings.public_attributes is None and loaded.state.catalog.types.keys() - {"title"}:
        raise Conflict(
            f"Say first which attributes of items a browser may see: PUT /v1/datasets/{name} with "
            '{"public_attributes": [...]}.'
        )
    if (key := keyring.signing_key(caller.key_id, loaded.dataset.uid)) is None:
        raise Conflict("The key has just been revoked.")
    secret = request.guest_secret or secrets.token_urlsafe(24)
    user = request.user or guest_of(secret)
    expires = round(time.time() + as_duration(request.expires_in) / SECOND)
    claims = {"iss": caller.key_id, "aud": name, "sub": user, "exp": expires, "events": request.event_types}
    # In microseconds, which the standard claim `iat` is not: an erasure may follow within the second.
    claims["issued"] = now()
    token = jwt.encode(claims, key, ALGORITHM)
    reply = TokenReply(token=token, user=user, event_types=request.event_types, expires_at=iso(expires * SECOND))
    if not request.user:
        reply["guest_secret"] = secret
    return reply


def is_token(credential: bytes) -> bool:
    return credential.startswith(b"eyJ") and credential.count(b".") == 2


async def holder_of(keyring: Keyring, heads: Heads, token: bytes) -> Caller:
    """The caller whose token this is. Raises if it has expired or is not valid."""
    with suppress(jwt.InvalidTokenError, UnicodeError):
        stated = jwt.decode(token, options={"verify_signature": False})
        issuer, dataset = str(stated.get("iss")), str(stated.get("aud"))
        if dataset.isprintable() and (key := keyring.signing_key(issuer, (await heads.of(dataset)).uid)):
            claims = jwt.decode(token, key, [ALGORITHM], audience=dataset)
            holder = UserToken(dataset, claims["sub"], tuple(claims["events"]), claims.get("issued", 0))
            return Caller("read", [dataset], issuer, holder)
    raise Unauthenticated("The token has expired or is not valid. Ask your backend for a new one.")
