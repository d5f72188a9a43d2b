"""The datasets that a process has in memory. Each is brought up to date before a request uses it.

Writes are applied at once. What a training run publishes takes longer to load, so a copy of the dataset loads it in
the background and then replaces the original. Requests wait for that only once a run that was asked for has ended.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from sqlalchemy import Connection

from app.artifacts.changes import Changes
from app.artifacts.installation import Installation
from app.artifacts.sync import DatasetSync
from app.errors import NotFound
from app.service.lists.recommendations import warm_up
from app.service.runtime.loaded import LoadedDataset
from app.service.runtime.model_loader import ModelLoader
from app.service.runtime.updates import Update, is_quick_to_apply, is_quick_to_read, plan_update
from app.store import datasets
from app.store.database import Head, next_read

log = logging.getLogger("likewise")


@dataclass
class _Entry:
    name: str
    uid: str
    sync: DatasetSync
    loaded: LoadedDataset | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    # Whether a training run has published what `loaded` does not have yet, and the thread that loads it.
    is_partial: bool = False
    preloader: threading.Thread | None = None


class DatasetCache:
    def __init__(self, installation: Installation, on_damage: Callable[[str], object]) -> None:
        self._installation, self._models = installation, ModelLoader(installation, on_damage)
        self._entries: dict[str, _Entry] = {}

    def get_if_current(self, head: Head) -> LoadedDataset | None:
        """The dataset, if it already holds every write up to `head`. This is all that most requests need."""
        entry = self._entries.get(head.uid) if head.uid else None
        loaded = entry.loaded if entry else None
        return loaded if loaded and loaded.covers(head) else None

    def get_if_quick(self, head: Head) -> LoadedDataset | None:
        """As `get`, for the event loop. Returns None, having changed nothing, if the update would wait or be long."""
        entry = self._entries.get(head.uid) if head.uid else None
        if entry is None or self._installation.database.is_remote or not entry.lock.acquire(blocking=False):
            return None
        try:
            read_number = next_read()
            with self._installation.database.reading() as connection:
                update = _plan(connection, entry, may_defer=True)
                if update is None or not is_quick_to_read(update, entry.sync):
                    return None
                changes = entry.sync.read(connection, update.dataset, update.target)
            if not is_quick_to_apply(changes, entry.sync):
                return None
            self._apply(entry, update, changes, read_number)
            self._start_preloading(entry)
            return entry.loaded
        finally:
            entry.lock.release()

    def get(self, name: str, head: Head | None = None) -> LoadedDataset:
        """The dataset with every write that any process had acknowledged by `head`, or else by this call."""
        head = head or self._installation.database.head(name)
        while uid := head.uid:
            entry = self._entries.get(uid) or self._entries.setdefault(
                uid, _Entry(name, uid, DatasetSync(self._installation.files))
            )
            with entry.lock:
                if entry.loaded is None:
                    self.forget(name, but=uid)
                if entry.loaded is None or not entry.loaded.covers(head):
                    self._catch_up(entry, may_defer=True)
                self._start_preloading(entry)
                if entry.loaded and entry.loaded.covers(head):
                    return entry.loaded
            head = self._installation.database.head(name)
        self.forget(name)
        raise datasets.missing(name)

    def refresh(self) -> None:
        """Updates every loaded dataset, so that the first request after a quiet spell does not have to."""
        with self._installation.database.reading() as connection:
            last_writes = datasets.last_writes(connection)
        for entry in list(self._entries.values()):
            if entry.loaded and (entry.is_partial or entry.loaded.dataset.write_id != last_writes.get(entry.name)):
                with suppress(NotFound):
                    self.get(entry.name)

    def every_loaded(self) -> list[LoadedDataset]:
        return [entry.loaded for entry in list(self._entries.values()) if entry.loaded]

    def forget(self, name: str, but: str | None = None) -> None:
        """Drops the loaded datasets of this name, except the one whose uid is `but`."""
        for uid, entry in list(self._entries.items()):
            if entry.loaded and entry.name == name and uid != but:
                self._entries.pop(uid, None)

    def close(self) -> None:
        for entry in list(self._entries.values()):
            if entry.preloader:
                entry.preloader.join()

    def _catch_up(self, entry: _Entry, may_defer: bool) -> bool:
        """Updates the entry, however long it takes. False if the dataset or a model was replaced meanwhile."""
        read_number = next_read()
        with self._installation.database.reading() as connection:
            if (update := _plan(connection, entry, may_defer)) is None:
                return False
            if entry.loaded and update.before is None:
                log.warning(
                    "%s is read afresh: the database has lost writes, or this process is far behind", entry.name
                )
                entry.sync = DatasetSync(self._installation.files)
            changes = entry.sync.read(connection, update.dataset, update.target)
        return self._apply(entry, update, changes, read_number)

    def _apply(self, entry: _Entry, update: Update, changes: Changes | None, read_number: int) -> bool:
        state = entry.sync.apply(changes)
        if (models := self._models.load(entry.name, update.rows, update.before)) is None:
            return False
        entry.loaded = LoadedDataset(update.dataset, state, update.rows, models, update.erasures, read_number)
        entry.is_partial = update.is_partial
        return True

    def _start_preloading(self, entry: _Entry) -> None:
        if entry.is_partial and not (entry.preloader and entry.preloader.is_alive()):
            entry.preloader = threading.Thread(target=self._preload, args=(entry,), daemon=True)
            entry.preloader.start()

    def _preload(self, entry: _Entry) -> None:
        """Loads what training has published into a copy, catches up with the writes since, and swaps the copy in."""
        try:
            with entry.lock:
                copy = _Entry(entry.name, entry.uid, entry.sync.copy(), entry.loaded)
            if self._catch_up(copy, may_defer=False) and copy.loaded:
                warm_up(copy.loaded)
                # Once without the lock, so that little is left to do while requests wait.
                self._catch_up(copy, may_defer=True)
                with entry.lock:
                    if self._catch_up(copy, may_defer=True):
                        entry.sync, entry.loaded, entry.is_partial = copy.sync, copy.loaded, copy.is_partial
        except Exception:
            log.exception("The new models of %s could not be loaded ahead", entry.name)


def _plan(connection: Connection, entry: _Entry, may_defer: bool) -> Update | None:
    """None if the entry's dataset has been deleted, even if another now has its name."""
    dataset = datasets.find(connection, entry.name)
    if dataset is None or dataset.uid != entry.uid:
        return None
    return plan_update(connection, dataset, entry.loaded, entry.sync.point, may_defer)
