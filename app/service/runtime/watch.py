"""A server's background checks: on its loaded datasets, their files, and the process that started it."""

import logging
import multiprocessing
import os
import signal
import time
from collections.abc import Callable

from app.artifacts.installation import Installation, published
from app.engine.runtime.cache import DERIVED
from app.engine.runtime.memory import give_back_free_memory
from app.errors import Problem
from app.service.runtime.dataset_cache import DatasetCache
from app.store import purges

log = logging.getLogger("likewise")
# A round looks at the files of one dataset after another, for about this much CPU time. The next goes on from there.
ROUND_SECONDS, CHECKING_SECONDS = 1, 0.002
# However many are left to look at, this process's copies of replaced files are dropped this often.
FORGET_SECONDS = 60
TRIM_SECONDS = 15
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 2, 300


class Watch:
    def __init__(
        self, installation: Installation, dataset_cache: DatasetCache, rebuild: Callable[[str], object]
    ) -> None:
        self._installation, self._dataset_cache, self._rebuild = installation, dataset_cache, rebuild
        # For each dataset with damage: when to ask again for its rebuilding, and the pause before that.
        self._retries: dict[str, tuple[float, float]] = {}
        # The datasets that have yet to be looked at in this pass, with their folders.
        self._unchecked: dict[str, list[str]] = {}
        self._forgotten_at = time.monotonic()

    def run(self) -> None:
        trimmed_at = time.monotonic()
        while not self._installation.database.closing.wait(ROUND_SECONDS):
            if time.monotonic() > trimmed_at + TRIM_SECONDS:
                trimmed_at = time.monotonic()
                DERIVED.drop_orphans()
                give_back_free_memory()
                self._installation.locks.sweep()
            if (supervisor := multiprocessing.parent_process()) and not supervisor.is_alive():
                # Left running, this worker would keep the port from the next start.
                log.warning("Stopping, as the process that started this worker has died")
                os.kill(os.getpid(), signal.SIGTERM)
                return
            try:
                self._dataset_cache.refresh()
            except Problem:
                # Whatever could not be reached has been logged.
                continue
            except Exception:
                log.exception("The datasets could not be brought up to date")
            try:
                self._check_files()
                purges.purge(self._installation.database)
            except Problem:
                continue
            except Exception:
                log.exception("The files could not be looked after")

    def _published(self, with_previous: bool = False) -> dict[str, str]:
        with self._installation.database.reading() as connection:
            return published(connection, with_previous)

    def _check_files(self) -> None:
        if not self._unchecked or time.monotonic() > self._forgotten_at + FORGET_SECONDS:
            self._forgotten_at = time.monotonic()
            self._installation.files.forget_all_but(self._published(with_previous=True))
        if not self._unchecked:
            for folder, name in self._published().items():
                self._unchecked.setdefault(name, []).append(folder)
            self._retries = {name: retry for name, retry in self._retries.items() if name in self._unchecked}
        deadline = time.thread_time() + CHECKING_SECONDS
        while self._unchecked and time.thread_time() < deadline:
            self._check(*self._unchecked.popitem())

    def _check(self, name: str, folders: list[str]) -> None:
        files = self._installation.files
        unsound = {folder for folder in folders if not files.is_sound(folder)}
        if sum(map(files.take_altered, unsound)):
            self._dataset_cache.forget(name)
        # A folder may only have been replaced meanwhile.
        if unsound and (in_use := unsound & self._published().keys()):
            due, pause = self._retries.get(name, (0, FIRST_RETRY_SECONDS))
            if time.monotonic() >= due:
                self._retries[name] = (time.monotonic() + pause, min(2 * pause, LAST_RETRY_SECONDS))
                if all(map(files.is_of_older_format, in_use)):
                    log.info("Files of %s are from an earlier version of Likewise, and are being rebuilt", name)
                else:
                    log.warning("Files of %s are missing or damaged, and will be rebuilt", name)
                self._rebuild(name)
        elif self._retries.pop(name, None) and self._installation.settings.model_store:
            # Files that could not be fetched may be there now, with no new version to say so.
            self._dataset_cache.forget(name)
