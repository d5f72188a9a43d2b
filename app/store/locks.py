"""File locks among the processes that share a home folder. The system frees a lock the moment its holder dies."""

import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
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
        self._trainer = self.named("trainer")
        # Between its making and its locking, a sweep may have taken the file for a dead process's.
        while not Path(self._life.lock_file).exists():
            self._life.release()
            self._life.acquire()

    def lead(self) -> bool:
        with suppress(Timeout):
            if not self._trainer.is_locked:
                self._trainer.acquire(blocking=False)
        return self._trainer.is_locked

    def resign(self) -> None:
        self._trainer.release(force=True)

    def shares_store(self, identity: Callable[[], str]) -> bool:
        """Always true, since these processes share a home folder."""
        return True

    def others_are_alive(self) -> bool:
        return any(
            file.stem != self.process and self.is_alive(file.stem) for file in self._folder.glob("process-*.lock")
        )

    def named(self, name: str, per_thread: bool = False) -> BaseFileLock:
        return FileLock(self._folder / f"{name}.lock", thread_local=per_thread)

    def is_held(self, name: str) -> bool:
        try:
            with self.named(name).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def scratch(self) -> Path:
        """A temporary folder that is removed after this process ends, however it ends."""
        folder = self._folder / self.process
        folder.mkdir(exist_ok=True)
        return folder

    def is_alive(self, process: str) -> bool:
        """Whether that process still holds its lock. If not, the files that it left are removed."""
        lock = self.named(process)
        if not Path(lock.lock_file).exists():
            return False
        try:
            with lock.acquire(blocking=False):
                self._clear(process)
                return False
        except Timeout:
            return True

    def sweep(self) -> None:
        for file in self._folder.glob("process-*.lock"):
            self.is_alive(file.stem)

    def close(self) -> None:
        self._clear(self.process)
        self._life.release()

    def _clear(self, process: str) -> None:
        shutil.rmtree(self._folder / process, ignore_errors=True)
        # Windows deletes no file that is open. There the lock deletes its own file as it is released.
        with suppress(PermissionError):
            (self._folder / f"{process}.lock").unlink(missing_ok=True)
