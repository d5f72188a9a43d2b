"""Who may call. This is middleware, so that it holds for every route however the server was started."""

import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import unquote, urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.problems import problem_response
from app.errors import Problem
from app.service import access, tokens
from app.service.service import Service
from app.settings import Settings

HEALTH = ("/health/live", "/health/ready")
# With a key set, these pages are open too. They hold no data.
PUBLIC = re.compile(r"/(|import/?|keys/?|docs|openapi\.json|(datasets|assets)/.*)")
FORWARDING = (b"forwarded", b"x-forwarded-for", b"x-forwarded-host", b"x-forwarded-proto", b"x-real-ip", b"via")
_DATASET = re.compile(r"/v1/datasets/([\w.-]+)", re.ASCII)
SET_A_KEY = "Set LIKEWISE_API_KEY or run `likewise keys create`, and send it as `Authorization: Bearer KEY`."


@lru_cache(maxsize=256)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower().rstrip(".").rpartition(".")[2] == "localhost"


@lru_cache(maxsize=256)
def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    return False


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                await self._admit(scope)
            except Problem as problem:
                headers = {"WWW-Authenticate": "Bearer"} if problem.status == 401 else None
                await problem_response(problem, headers)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        """Names the `caller` in the scope, for the route to check against what it needs, and the dataset's `stamp`."""
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path in HEALTH:
            return
        service: Service = scope["state"]["service"]
        named = _DATASET.match(unquote(path) if "%" in path else path)
        scope["stamp"] = await service.stamps.of(named[1] if named else "")
        keyring, headers = await service.keys_as_of(scope["stamp"]), dict(scope["headers"])
        scheme, _, credential = headers.get(b"authorization", b"").partition(b" ")
        credential = credential.strip() if scheme.lower() == b"bearer" else b""
        if keyring.needs_key:
            scope["caller"] = keyring.holder_of(credential)
        elif refusal := self._keyless_refusal(scope, headers):
            raise refusal
        else:
            # A token is confined here too, so that a page behaves in development as it will on the internet.
            scope["caller"] = None if tokens.is_token(credential) else access.LOCAL
        if scope["caller"] or PUBLIC.fullmatch(path):
            return
        if not tokens.is_token(credential):
            cause = "The key is not valid." if credential else "This server needs a key."
            raise Problem(f"{cause} Send it as `Authorization: Bearer KEY`.", 401)
        scope["caller"] = await tokens.holder_of(keyring, service.stamps, credential)

    def _keyless_refusal(self, scope: Scope, headers: dict[bytes, bytes]) -> Problem | None:
        # Unless told otherwise nginx adds none of these headers, but it speaks HTTP/1.0.
        if scope["http_version"] == "1.0" or not headers.keys().isdisjoint(FORWARDING):
            return Problem(f"With no key set, requests through a proxy or in HTTP/1.0 are refused. {SET_A_KEY}", 403)
        peer = _address(scope["client"][0]) if scope.get("client") else None
        if peer is None or not (peer.is_loopback or any(peer in net for net in self._settings.trusted_networks)):
            return Problem(f"With no key set, only this machine may call. {SET_A_KEY}", 403)
        host = headers.get(b"host", b"").decode("latin-1")
        if not _names_loopback(host):
            return Problem(f"With no key set, the Host must be localhost or a loopback address. {SET_A_KEY}", 403)
        origin = headers.get(b"origin", b"").decode("latin-1")
        if origin and origin.partition("://")[2] != host:
            return origin_refusal(origin, self._settings)
        return None


def origin_refusal(origin: str, settings: Settings) -> Problem | None:
    # With no key, `*` would let any page that the operator visits read and delete the data.
    if origin in settings.cors_origins or (settings.api_key and "*" in settings.cors_origins):
        return None
    return Problem(f"The origin {origin} may not call this server. Add it to LIKEWISE_CORS_ORIGINS.", 403)
