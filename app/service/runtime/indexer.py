"""Keeps search indexes ready in the background, for the datasets that are likely to be searched and for no others."""

import logging
from contextlib import suppress

from app.artifacts.installation import Installation
from app.engine.search.index import has_been_indexed, prepare
from app.errors import Problem
from app.service.runtime.dataset_cache import DatasetCache
from app.service.runtime.loaded import LoadedDataset
from app.store import datasets

log = logging.getLogger("likewise")
ROUND_SECONDS = 1


class Indexer:
    def __init__(self, installation: Installation, dataset_cache: DatasetCache) -> None:
        self._installation, self._dataset_cache = installation, dataset_cache
        self._marks = installation.settings.home / "searched"

    def run(self) -> None:
        while not self._installation.database.closing.wait(ROUND_SECONDS):
            marked, every_loaded = self._marked(), self._dataset_cache.every_loaded()
            self._unmark_deleted(marked - {loaded.dataset.uid for loaded in every_loaded})
            for loaded in every_loaded:
                try:
                    if loaded.dataset.uid in marked or self._expects_searches(loaded):
                        prepare(loaded.state.catalog)
                except Exception:
                    log.exception("The search index of %s could not be built ahead", loaded.dataset.name)

    def _marked(self) -> set[str]:
        """The uids of the datasets that any worker has seen searched."""
        with suppress(OSError):
            return {mark.name for mark in self._marks.iterdir()}
        return set()

    def _unmark_deleted(self, uids: set[str]) -> None:
        if uids:
            # What fails is tried again in the next round.
            with suppress(OSError, Problem), self._installation.database.reading() as connection:
                for uid in uids - {uid for uid, *_ in datasets.versions(connection)}:
                    (self._marks / uid).unlink()

    def _expects_searches(self, loaded: LoadedDataset) -> bool:
        """Whether it has been searched, or is set up for browsers. An empty file tells other and later workers."""
        if has_been_indexed(loaded.state.catalog):
            # On a full disk, the only loss is that the next start does not build the index ahead.
            with suppress(OSError):
                self._marks.mkdir(exist_ok=True)
                (self._marks / loaded.dataset.uid).touch()
            return True
        return loaded.dataset.settings.public_attributes is not None
