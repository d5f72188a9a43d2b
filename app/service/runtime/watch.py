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
# With many datasets the rounds grow further apart, so that they take little of a core.
ROUND_SECONDS, REST_FACTOR = 1, 50
TRIM_SECONDS = 15
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 2, 300


class Watch:
    def __init__(
        self, installation: Installation, dataset_cache: DatasetCache, rebuild: Callable[[str], object]
    ) -> None:
        self._installation, self._dataset_cache, self._rebuild = installation, dataset_cache, rebuild
        # For each dataset with damage: when to ask again for its rebuilding, and the pause before that.
        self._retries: dict[str, tuple[float, float]] = {}

    def run(self) -> None:
        rest: float = ROUND_SECONDS
        trimmed_at = time.monotonic()
        while not self._installation.database.closing.wait(rest):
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
            started = time.thread_time()
            try:
                self._check_files()
                purges.purge(self._installation.database)
            except Problem:
                continue
            except Exception:
                log.exception("The files could not be looked after")
            rest = min(max(ROUND_SECONDS, REST_FACTOR * (time.thread_time() - started)), 60)

    def _published(self, with_previous: bool = False) -> dict[str, str]:
        with self._installation.database.reading() as connection:
            return published(connection, with_previous)

    def _check_files(self) -> None:
        files, folders = self._installation.files, self._published()
        files.forget_all_but(self._published(with_previous=True))
        unsound = [folder for folder in folders if not files.is_sound(folder)]
        for folder in unsound:
            if files.take_altered(folder):
                self._dataset_cache.forget(folders[folder])
        # A folder may only have been replaced meanwhile.
        damaged = {dataset for folder, dataset in self._published().items() if folder in unsound} if unsound else set()
        # Files that could not be fetched may be there now, with no new version to say so.
        for name in self._retries.keys() - damaged if self._installation.settings.model_store else ():
            self._dataset_cache.forget(name)
        self._retries = {name: self._retries.get(name, (0, FIRST_RETRY_SECONDS)) for name in damaged}
        for name, (due, pause) in self._retries.items():
            if time.monotonic() >= due:
                self._retries[name] = (time.monotonic() + pause, min(2 * pause, LAST_RETRY_SECONDS))
                log.warning("Files of %s are missing or damaged, and will be rebuilt", name)
                self._rebuild(name)
