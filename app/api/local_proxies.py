"""Tells whether a connection over loopback comes from a proxy on this machine.

A proxy can send requests that look just like curl's, as nginx does with a bare `proxy_pass`. But Linux shows under
/proc which process holds the other end of a connection. Where /proc is missing or cannot be read, no proxy is found.
"""

import asyncio
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The names that their processes have. `cache-main` is Varnish.
PROXIES = re.compile(
    rb"(nginx|openresty|haproxy|httpd|apache2|caddy|traefik|envoy|lighttpd|cache-main|socat|stunnel4?|frpc|ngrok"
    rb"|cloudflared)\n"
)
# Once no proxy is found running, new connections pass for this long without another search.
QUIET_SECONDS = 0.25
REMEMBERED_CONNECTIONS = 10_000
PROC = Path("/proc")
ESTABLISHED = "01"

Address = tuple[str, int]


class Proxy(NamedTuple):
    folder: Path
    name: str
    user: str
    parent: str


class Socket(NamedTuple):
    port: int
    other_port: int
    state: str
    user: str
    # "0" once its process has closed it.
    inode: str


class LocalProxies:
    """Each connection is looked up once. That reads much of /proc, so one thread does it, and not the event loop."""

    def __init__(self) -> None:
        self._signs: dict[Address, tuple[Address, str | None]] = {}
        self._thread, self._quiet_until = ThreadPoolExecutor(1, "proxies"), 0.0

    async def sign_of(self, client: Address, server_port: int) -> str | None:
        """Describes the call if a proxy may have made it, or returns None. `client` is the object in its scope."""
        # A connection's requests share that object. An equal one may be of a later connection that got the same port.
        known, sign = self._signs.get(client, (None, None))
        if known is not client:
            sign = None
            if time.monotonic() >= self._quiet_until:
                sign = await asyncio.wrap_future(self._thread.submit(self._look_up, client[1], server_port))
            if len(self._signs) >= REMEMBERED_CONNECTIONS:
                self._signs.clear()
            self._signs[client] = client, sign
        return sign

    def _look_up(self, client_port: int, server_port: int) -> str | None:
        if time.monotonic() < self._quiet_until:
            return None
        # They are searched for each time, since a proxy starts new workers as it runs.
        if proxies := list(_running_proxies()):
            return _sign(proxies, client_port, server_port)
        self._quiet_until = time.monotonic() + QUIET_SECONDS
        return None


def _sign(proxies: list[Proxy], client_port: int, server_port: int) -> str | None:
    # The table can skip a row that moves while it is read, so a miss is checked.
    for _ in range(2):
        sockets = list(_sockets({client_port, server_port}))
        if ends := [each for each in sockets if each.port == client_port and each.inode != "0"]:
            # A firewall may have redirected the connection from another port.
            ends = [each for each in ends if each.other_port == server_port] or ends
            return next(filter(None, (_sign_of_holder(proxies, end) for end in ends)), None)
    own = [each for each in sockets if each.port == server_port]
    # The table does not list this server, or the client is outside this system, as Windows is to WSL.
    if not own or any((each.other_port, each.state) == (client_port, ESTABLISHED) for each in own):
        return None
    return f"A call that has hung up, and may have come through {proxies[0].name},"


def _sign_of_holder(proxies: list[Proxy], end: Socket) -> str | None:
    suspect = None
    for proxy in proxies:
        try:
            if _holds(proxy.folder, end):
                return f"A call through a proxy, here {proxy.name},"
        except PermissionError:
            # Its open files are hidden from this process, so it is judged by its user.
            if proxy.user == end.user and _may_connect(proxy, proxies):
                suspect = proxy
    if suspect is None or _has_visible_holder(end):
        return None
    return f"A call by the system user who runs the proxy {suspect.name}"


def _may_connect(proxy: Proxy, proxies: list[Proxy]) -> bool:
    """False for a master, which often runs as root and leaves connections to its workers, and in another container."""
    if any((each.parent, each.name) == (proxy.folder.name, proxy.name) for each in proxies):
        return False
    with suppress(OSError):
        return (proxy.folder / "net/tcp").samefile(PROC / "net/tcp")
    return True


def _has_visible_holder(end: Socket) -> bool:
    for folder in PROC.glob("[0-9]*"):
        with suppress(PermissionError):
            if _holds(folder, end):
                return True
    return False


def _holds(process: Path, end: Socket) -> bool:
    """Raises `PermissionError` if the process's open files are hidden."""
    with suppress(FileNotFoundError, ProcessLookupError):
        for file in (process / "fd").iterdir():
            with suppress(FileNotFoundError):
                if os.readlink(file) == f"socket:[{end.inode}]":  # noqa: PTH115 - the target is no path
                    return True
    return False


def _running_proxies() -> Iterator[Proxy]:
    for folder in PROC.glob("[0-9]*"):
        with suppress(OSError):
            if named := PROXIES.fullmatch((folder / "comm").read_bytes()):
                status = dict(re.findall(r"^(\w+):\t(\S+)", (folder / "status").read_text(), re.MULTILINE))
                # A zombie has ended. In a container, there may be nothing that clears it away.
                if status["State"] != "Z":
                    yield Proxy(folder, named[1].decode(), status["Uid"], status["PPid"])


def _sockets(ports: set[int]) -> Iterator[Socket]:
    """The TCP sockets whose own port is one of these."""
    wanted = "|".join(f"{port:04X}" for port in ports)
    row = re.compile(rf": \w+:({wanted}) \w+:(\w+) (\w+) \S+ \S+ \S+ +(\d+) +\S+ (\d+)")
    for table in ("net/tcp", "net/tcp6"):
        with suppress(OSError):
            for found in row.finditer((PROC / table).read_text()):
                yield Socket(int(found[1], 16), int(found[2], 16), found[3], found[4], found[5])
