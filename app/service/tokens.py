"""Short-lived signed tokens, with which a browser acts for one user. Nothing about them is stored."""

import hashlib
import hmac
import secrets
import time
from contextlib import suppress
from typing import Annotated

import jwt
from pydantic import Field, field_validator
from typing_extensions import TypedDict

from app.artifacts.home import Home
from app.errors import Conflict, Problem
from app.service import access
from app.service.access import Caller, UserToken
from app.service.live import Live
from app.store import keys
from app.values import DAY, SECOND, Duration, EventType, Id, Strict, as_duration, iso

ALGORITHM = "HS256"


class TokenRequest(Strict):
    user: Id | None = None
    """Left out, the token is for a new guest, whose id is in the reply."""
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


def _signing_key(home: Home, issuer: str, dataset: str) -> bytes | None:
    """It depends on the issuing key and on the dataset's uid, so that a token does not outlive either."""
    digest, stamp = access.digest_of_key(home, issuer), home.database.version(dataset)
    if digest is None or stamp is None:
        return None
    return hmac.digest(keys.token_secret(home.database).encode(), f"{digest} {stamp[0]}".encode(), hashlib.sha256)


def issue(home: Home, live: Live, caller: Caller, request: TokenRequest) -> TokenReply:
    name = live.dataset.name
    if request.event_types:
        caller.require("write", name)
    if live.dataset.settings.public_attributes is None and live.world.catalog.types.keys() - {"title"}:
        raise Conflict(
            f"Say first which attributes of items a browser may see: PUT /v1/datasets/{name} with "
            '{"public_attributes": [...]}.'
        )
    if (key := _signing_key(home, caller.key_id, name)) is None:
        raise Conflict("The key or the dataset has just been deleted.")
    user = request.user or f"guest-{secrets.token_urlsafe(12)}"
    expires = round(time.time() + as_duration(request.expires_in) / SECOND)
    claims = {"iss": caller.key_id, "aud": name, "sub": user, "exp": expires, "events": request.event_types}
    token = jwt.encode(claims, key, ALGORITHM)
    return {"token": token, "user": user, "event_types": request.event_types, "expires_at": iso(expires * SECOND)}


def is_token(credential: bytes) -> bool:
    return credential.startswith(b"eyJ") and credential.count(b".") == 2


def holder_of(home: Home, token: bytes) -> Caller:
    with suppress(jwt.InvalidTokenError, UnicodeError):
        stated = jwt.decode(token, options={"verify_signature": False})
        issuer, dataset = str(stated.get("iss")), str(stated.get("aud"))
        if f"{issuer}{dataset}".isprintable() and (key := _signing_key(home, issuer, dataset)):
            claims = jwt.decode(token, key, [ALGORITHM], audience=dataset)
            return Caller("read", [dataset], issuer, UserToken(dataset, claims["sub"], tuple(claims["events"])))
    raise Problem("The token has expired or is not valid. Ask your backend for a new one.", 401)
