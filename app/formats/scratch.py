"""Where readers and writers keep their files. In the system's temporary folder, a kill would leave them for good."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from typing import IO

IN_MEMORY_BYTES = 2**20
_PARENT: ContextVar[Path | None] = ContextVar("scratch", default=None)
_OPEN: ContextVar[ExitStack | None] = ContextVar("scratch files", default=None)


@contextmanager
def unpacking_in(folder: Path) -> Iterator[None]:
    """Any `temporary_file` that is still open is closed at the end."""
    with ExitStack() as files:
        files.callback(_PARENT.reset, _PARENT.set(folder))
        files.callback(_OPEN.reset, _OPEN.set(files))
        yield


def temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="likewise-", dir=_PARENT.get())


def temporary_file() -> IO[bytes]:
    """It has no name, so its space is free once it is closed. While it is small it stays in memory."""
    parent = _PARENT.get()
    file = SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(parent) if parent else None)  # noqa: SIM115
    return files.enter_context(file) if (files := _OPEN.get()) else file
