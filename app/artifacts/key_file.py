"""The file in which a server keeps the admin key that it made."""

import os
import secrets
from pathlib import Path

from filelock import BaseFileLock, FileLock


def read(file: Path) -> str | None:
    """The key, or None if the file is missing or empty."""
    try:
        return file.read_text("utf-8").strip() or None
    except FileNotFoundError:
        return None


def make_if_missing(file: Path) -> bool:
    """Makes a key if there is none, and returns whether it did. Of processes that start at once, only one does."""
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
    """The key file's lock. It lies beside the file, which servers with different home folders may share."""
    return FileLock(file.with_name(f".{file.name}.lock"))


def _write_new_key(file: Path) -> str:
    """Replaces the file atomically with a new key that only its owner can read, and returns the key."""
    key, partial = f"lw_{secrets.token_urlsafe(32)}", file.with_name(f".{file.name}.partial")
    partial.unlink(missing_ok=True)
    partial.touch(mode=0o600, exist_ok=False)
    with partial.open("w") as written:
        print(key, file=written, flush=True)
        os.fsync(written.fileno())
    partial.replace(file)
    return key
