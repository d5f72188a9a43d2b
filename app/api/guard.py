"""Who may call. This is middleware, so that it holds for every route however the server was started."""

import re
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from urllib.parse import unquote, urlsplit

from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.local_proxies import LocalProxies
from app.api.problems import problem_response
from app.errors import Problem, Unauthenticated
from app.service.access import keys, tokens
from app.service.data import demo
from app.service.service import Service
from app.settings import Settings

HEALTH = ("/health/live", "/health/ready")
# These pages need no key either. They hold no data.
PUBLIC = re.compile(r"/(|import/?|keys/?|docs|openapi\.json|likewise\.js|(datasets|assets)/.*)")
# The headers that proxies, tunnels and content delivery networks add.
FORWARDING = frozenset(
    b"forwarded via x-real-ip x-client-ip true-client-ip cf-connecting-ip cdn-loop x-original-forwarded-for "
    b"x-forwarded-for x-forwarded-host x-forwarded-proto x-forwarded-port x-forwarded-prefix x-forwarded-scheme "
    b"x-forwarded-server x-forwarded-ssl".split()
)
_DATASET = re.compile(r"/v1/datasets/([\w.-]+)", re.ASCII)


@lru_cache(maxsize=256)
def _address(text: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None


def _is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host.lower().rstrip(".").rpartition(".")[2] == "localhost"


@lru_cache(maxsize=256)
def _names_loopback(host_header: str) -> bool:
    with suppress(ValueError):
        return _is_loopback(urlsplit(f"//{host_header}").hostname or "")
    return False


def key_needed(cause: str = "This server needs a key.") -> Problem:
    return Unauthenticated(
        f"{cause} Send it as `Authorization: Bearer KEY`. On the server, `likewise keys show` prints it."
    )


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings, self._proxies = app, settings, LocalProxies()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            try:
                await self._admit(scope)
            except Problem as problem:
                await problem_response(problem)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        """Sets the scope's `caller`, whom the route then authorises, and its dataset's `head`. Raises for a bad key."""
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        if path in HEALTH or PUBLIC.fullmatch(path):
            return
        service: Service = scope["state"]["service"]
        named = _DATASET.match(unquote(path) if "%" in path else path)
        dataset = named[1] if named else ""
        scope["head"] = await service.heads.of(dataset)
        keyring, headers = await service.keys_as_of(scope["head"]), dict(scope["headers"])
        scheme, _, credential = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() not in (b"", b"bearer"):
            raise key_needed("The key is not valid.")
        # A call that brings a key or a token is judged by that alone, even where it would need none.
        if not (credential := credential.strip()):
            scope["caller"] = await self._keyless_caller(scope, headers, dataset)
        elif holder := keyring.holder_of(credential):
            scope["caller"] = holder
        elif tokens.is_token(credential):
            scope["caller"] = await tokens.holder_of(keyring, service.heads, credential)
        else:
            raise key_needed("The key is not valid.")

    async def _keyless_caller(self, scope: Scope, headers: dict[bytes, bytes], dataset: str) -> keys.Caller:
        if self._settings.open:
            caller = keys.LOCAL
        elif dataset == demo.DEMO and await demo.takes_visitors(scope["state"]["service"], scope["head"]):
            caller = demo.VISITOR
        else:
            raise key_needed()
        if sign := await self._sign_of_remote_call(scope, headers):
            raise key_needed(f"{sign} needs a key.")
        return caller

    async def _sign_of_remote_call(self, scope: Scope, headers: dict[bytes, bytes]) -> str | None:
        """Describes what shows that a call is not from this machine, or returns None.

        A program on this machine may pass calls on and leave no sign, so None never opens anything by itself.
        """
        # Older versions of nginx add none of these headers, but speak HTTP/1.0.
        if scope["http_version"] == "1.0" or not FORWARDING.isdisjoint(headers):
            return "A call through a proxy or in HTTP/1.0"
        peer = _address(scope["client"][0]) if scope.get("client") else None
        if peer is None or not (peer.is_loopback or any(peer in net for net in self._settings.trusted_networks)):
            return "A call from another machine"
        host = headers.get(b"host", b"").decode("latin-1")
        if not _names_loopback(host):
            return "A call whose Host is not localhost or a loopback address"
        origin = headers.get(b"origin", b"").decode("latin-1")
        # `*` does not count here. It would let any page that the operator visits read and change the data.
        if origin and origin.partition("://")[2] != host and origin not in self._settings.cors_origins:
            return f"A call from the origin {origin}, which LIKEWISE_CORS_ORIGINS does not name,"
        # A test client that calls the application directly has no port.
        port = scope["server"][1]
        return await self._proxies.sign_of(scope["client"], port) if peer.is_loopback and port else None
