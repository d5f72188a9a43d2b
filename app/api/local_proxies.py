"""Tells whether a connection over loopback comes from a proxy on this machine.

A proxy can send requests that look just like curl's, as nginx does with a bare `proxy_pass`. But Linux shows under
/proc which process holds the other end of a connection.
"""

import os
import re
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# The names that their processes have. `cache-main` is Varnish.
PROXIES = re.compile(
    rb"(nginx|openresty|haproxy|httpd|apache2|caddy|traefik|envoy|lighttpd|cache-main|socat|stunnel4?|frpc|ngrok"
    rb"|cloudflared)\n"
)
SCANS_PER_SECOND = 4
REMEMBERED_CONNECTIONS = 10_000
PROC = Path("/proc")

Address = tuple[str, int]
_verdicts: dict[Address, tuple[Address, str | None]] = {}


def proxy_behind(client: Address, server_port: int) -> str | None:
    """The name of the proxy that has made this connection, or None. `client` is the object in a request's scope."""
    # A connection's requests share that object. An equal one may be of a later connection that got the same port.
    known, name = _verdicts.get(client, (None, None))
    if known is not client:
        if len(_verdicts) >= REMEMBERED_CONNECTIONS:
            _verdicts.clear()
        name = _holder(client[1], server_port)
        _verdicts[client] = client, name
    return name


def _holder(client_port: int, server_port: int) -> str | None:
    if not (proxies := _running_proxies(int(time.monotonic() * SCANS_PER_SECOND))):
        return None
    if not (sockets := _sockets(client_port, server_port)):
        # The other end has been closed already, so it may have been any proxy's.
        return proxies[0][1]
    for user, inode in sockets:
        for process, name in proxies:
            with suppress(FileNotFoundError, ProcessLookupError):
                if _holds(process, user, inode):
                    return name
    return None


@lru_cache(maxsize=1)
def _running_proxies(_period: int) -> list[tuple[Path, str]]:
    found = []
    for process in PROC.glob("[0-9]*"):
        with suppress(OSError):
            if named := PROXIES.fullmatch((process / "comm").read_bytes()):
                found.append((process, named[1].decode()))
    return found


def _sockets(own_port: int, other_port: int) -> list[tuple[str, str]]:
    """The user id and the inode of each open socket that leads from the one port to the other."""
    own, other = f":{own_port:04X}", f":{other_port:04X}"
    lines = (line for table in PROC.glob("net/tcp*") for line in table.read_text().splitlines())
    rows = (line.split() for line in lines if own in line)
    return [(row[7], row[9]) for row in rows if row[1].endswith(own) and row[2].endswith(other) and row[9] != "0"]


def _holds(process: Path, user: str, inode: str) -> bool:
    try:
        for file in (process / "fd").iterdir():
            with suppress(FileNotFoundError):
                if os.readlink(file) == f"socket:[{inode}]":  # noqa: PTH115 - the target is no path
                    return True
    except PermissionError:
        # Another user's files cannot be listed, so every connection of that user is taken for the proxy's.
        return f"\nUid:\t{user}\t" in (process / "status").read_text(errors="replace")
    return False
