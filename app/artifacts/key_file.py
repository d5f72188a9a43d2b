"""The file in which a server keeps the admin key that it made."""

import os
import secrets
from pathlib import Path

from filelock import BaseFileLock, FileLock


def read(file: Path) -> str | None:
    """None if the file is missing or empty."""
    try:
        return file.read_text("utf-8").strip() or None
    except FileNotFoundError:
        return None


def make_if_missing(file: Path) -> bool:
    """Whether this call made it. Of the processes that start at once, one does, and the others find its key."""
    # A file that is there may be on a read-only mount, where no lock can be made.
    if read(file):
        return False
    with _lock(file):
        if read(file):
            return False
        _write_new_key(file)
        return True


def replace(file: Path) -> str:
    with _lock(file):
        return _write_new_key(file)


def _lock(file: Path) -> BaseFileLock:
    """It lies beside the file, since servers with different homes may share that."""
    return FileLock(file.with_name(f".{file.name}.lock"))


def _write_new_key(file: Path) -> str:
    """A reader finds the old key or the whole new one. At no moment can another user read it."""
    key, partial = f"lw_{secrets.token_urlsafe(32)}", file.with_name(f".{file.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600, exist_ok=False)
    with partial.open("w") as written:
        print(key, file=written, flush=True)
        os.fsync(written.fileno())
    partial.replace(file)
    return key
