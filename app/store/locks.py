"""Locks among the processes of one installation. The system frees a lock the moment its holder dies."""

import secrets
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Jobs name their owner by this. While its lock is held the owner lives: a lease that needs no renewal,
        # which matters since a long import keeps everyone else from writing.
        self.process = f"process-{secrets.token_hex(8)}"
        self._life = self.named(self.process)
        self._life.acquire()

    def named(self, name: str) -> BaseFileLock:
        return FileLock(self._folder / f"{name}.lock", thread_local=False)

    def is_alive(self, process: str) -> bool:
        lock = self.named(process)
        if not Path(lock.lock_file).exists():
            return False
        try:
            with lock.acquire(blocking=False):
                Path(lock.lock_file).unlink(missing_ok=True)
                return False
        except Timeout:
            return True

    def close(self) -> None:
        self._life.release()
        Path(self._life.lock_file).unlink(missing_ok=True)
