"""Puts a file on disk between an export and its reader, so that a slow reader never keeps the database waiting.

An open read keeps SQLite from emptying its log, where erased rows linger, and PostgreSQL from vacuuming.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile

from app.errors import Unavailable, reporting_full_disk
from app.formats.scratch import IN_MEMORY_BYTES

# Each holds a whole export on disk until its reader has taken it or has gone.
MAX_SPOOLS = 8
CHUNK_BYTES = 2**16
_places = threading.BoundedSemaphore(MAX_SPOOLS)


class _ReaderGone(Exception):
    """Stops the writing of an export that nobody reads any more."""


class Spool:
    """One thread writes at full speed, and another takes what has been written so far."""

    def __init__(self, folder: Path) -> None:
        self._file = SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(folder))  # noqa: SIM115
        self._changed = threading.Condition()
        self._written = self._taken = 0
        self._is_written = self._is_closed = False
        self._failure: BaseException | None = None

    def write(self, data: bytes) -> int:
        with self._changed:
            if self._is_closed:
                raise _ReaderGone
            self._file.seek(0, os.SEEK_END)
            self._written += self._file.write(data)
            self._file.flush()
            self._changed.notify_all()
        return len(data)

    def take(self, seconds: float | None = None) -> bytes | None:
        """The next bytes, which are empty if none came in this time, or None at the end. It raises what writing did."""
        # A seek retries the bytes of a write that has just failed, perhaps before that failure is recorded.
        with self._changed, reporting_full_disk():
            if not self._changed.wait_for(
                lambda: self._is_written or self._written >= self._taken + CHUNK_BYTES, seconds
            ):
                return b""
            if self._failure:
                raise self._failure
            self._file.seek(self._taken)
            chunk = self._file.read(4 * CHUNK_BYTES)
            self._taken += len(chunk)
            return chunk or None

    def _fill(self, write: Callable[["Spool"], None]) -> None:
        failure = None
        try:
            with reporting_full_disk():
                write(self)
        except BaseException as error:
            failure = error
        with self._changed:
            self._is_written, self._failure = True, failure
            self._tidy()
            self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._tidy()

    def _tidy(self) -> None:
        if self._is_closed or self._failure:
            # On a full disk, closing fails to write the last bytes again.
            with suppress(OSError):
                self._file.close()
        if self._is_closed and self._is_written:
            _places.release()


@contextmanager
def spooling(write: Callable[[Spool], None], folder: Path) -> Iterator[Spool]:
    """Runs `write` on a thread of its own. If that is still at work afterwards, its next write stops it."""
    if not _places.acquire(blocking=False):
        raise Unavailable(
            f"{MAX_SPOOLS} exports are being downloaded already. Try again when one has ended.", seconds=10
        )
    try:
        spool = Spool(folder)
        threading.Thread(target=spool._fill, args=(write,), name="export").start()
    except BaseException:
        _places.release()
        raise
    try:
        yield spool
    finally:
        spool._close()
