# Made by clients/python/generate.py. Do not edit.
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from ssl import SSLContext
from typing import IO, Any

import httpx

from likewise_client import _retries
from likewise_client._encoding import as_json, as_query
from likewise_client._waiting import run, sleep
from likewise_client.errors import LikewiseError, NoReply

CHUNK_BYTES = 2**20


class Transport:
    """Calls to one server, with its key, timeouts and retries."""

    def __init__(self, url: str, key: str, timeout: float, retries: int, verify: bool | SSLContext) -> None:
        address = httpx.URL(url)
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise ValueError("The URL must be like http://127.0.0.1:8000, with no password or query.")
        # The HTTP library would refuse such a key with a message that quotes it.
        if not (key.isascii() and key.isprintable()):
            raise ValueError("The key has a character that no key has.")
        self.url = url.rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}
        self._timeout = timeout
        self._retries = retries
        self._verify = verify
        self._pools: dict[int, httpx.Client] = {}

    def call(
        self,
        operation: str,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Any = None,
        into: IO[bytes] | None = None,
        repeatable: bool = False,
    ) -> Any:
        """Gives a reply of JSON parsed, and any other as bytes, unless it is to be written `into` a file."""
        repeatable = repeatable or _retries.is_repeatable(operation, method, body)
        is_file = isinstance(body, bytes | Path) and operation != "add_events"
        options: dict[str, Any] = {"params": as_query(query) if query else None, "headers": {}}
        if operation in _retries.SLOW or (query and query.get("wait")):
            options["timeout"] = httpx.Timeout(self._timeout, read=None)
        if body is not None:
            options["content"] = body if isinstance(body, bytes | Path) else as_json(body)
            options["headers"]["Content-Type"] = "application/octet-stream" if is_file else "application/json"
        failures = 0
        while True:
            if isinstance(body, Path):
                options["content"] = _chunks(body)
            try:
                return self._try(method, path, options, into)
            except LikewiseError as error:
                is_last = failures >= self._retries or error.retry_after > self._timeout
                if is_last or not _retries.may_retry(error, repeatable):
                    raise
                sleep(_retries.pause(error, failures))
                failures += 1

    def close(self) -> None:
        if pool := self._pools.pop(os.getpid(), None):
            pool.close()

    def _try(self, method: str, path: str, options: dict[str, Any], into: IO[bytes] | None) -> Any:
        try:
            with self._pool().stream(method, self.url + path, **options) as response:
                if into and response.is_success:
                    into.seek(0)
                    into.truncate()
                    for chunk in response.iter_bytes(CHUNK_BYTES):
                        run(into.write, chunk)
                    return None
                response.read()
        except httpx.RequestError as cause:
            raise NoReply(f"No reply from {self.url}: {str(cause) or type(cause).__name__}") from cause
        if not response.is_success:
            raise _retries.error_of(response)
        media_type = response.headers.get("Content-Type", "")
        if media_type.startswith("text/html"):
            raise LikewiseError(f"{self.url} answered with a web page. Check the URL.", response.status_code)
        return response.json() if media_type.startswith("application/json") and response.content else response.content

    def _pool(self) -> httpx.Client:
        # A forked process that used its parent's connections would read its parent's replies.
        process = os.getpid()
        if process not in self._pools:
            pool = httpx.Client(headers=self._headers, timeout=self._timeout, verify=self._verify)
            self._pools.setdefault(process, pool)
        return self._pools[process]


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := run(file.read, CHUNK_BYTES):
            yield chunk
