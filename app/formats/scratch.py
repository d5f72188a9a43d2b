"""Where readers unpack. In the system's temporary folder, a kill would leave their files for good."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory

_PARENT: ContextVar[Path | None] = ContextVar("scratch", default=None)


@contextmanager
def unpacking_in(folder: Path) -> Iterator[None]:
    token = _PARENT.set(folder)
    try:
        yield
    finally:
        _PARENT.reset(token)


def temporary_folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="likewise-", dir=_PARENT.get())
