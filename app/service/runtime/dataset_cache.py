"""Keeps each dataset up to date before every answer.

Writes are followed at once. What a training run publishes takes longer to load, so a twin of the dataset loads it in
the background and then takes over. Only once the run has ended do requests wait for that.
"""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from app.artifacts import model_files
from app.artifacts.files import Damaged
from app.artifacts.installation import Installation
from app.artifacts.sync import DatasetSync
from app.engine.fitting import Fitted
from app.engine.models.base import Model
from app.engine.runtime.pace import may_take_long
from app.errors import NotFound
from app.service.lists.recommendations import warm_up
from app.service.runtime.loaded import LoadedDataset
from app.store import datasets, erasures, models, writes
from app.store.database import Head, next_read
from app.store.datasets import Dataset
from app.store.models import ModelRow
from app.values import DAY, now

log = logging.getLogger("likewise")
QUICK_EDITS = 300


@dataclass
class _Held:
    sync: DatasetSync
    loaded: LoadedDataset | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)
    twin: threading.Thread | None = None
    # Whether a run has published what `live` does not have yet.
    is_behind: bool = False


def _edits(dataset: Dataset) -> int:
    return dataset.row_edits + dataset.item_edits + dataset.version


class DatasetCache:
    def __init__(self, installation: Installation, on_damage: Callable[[str], object]) -> None:
        self._installation, self._on_damage = installation, on_damage
        self._held: dict[str, _Held] = {}
        self._reported: set[str] = set()

    def if_current(self, head: Head) -> LoadedDataset | None:
        """All that most requests need."""
        held = self._held.get(head.uid) if head.uid else None
        loaded = held.loaded if held else None
        return loaded if loaded and loaded.covers(head) else None

    def get(self, name: str, head: Head | None = None) -> LoadedDataset:
        """Holds every write that was acknowledged before the stamp, or before this call, by any process."""
        head = head or self._installation.database.head(name)
        while uid := head.uid:
            held = self._held.get(uid) or self._held.setdefault(uid, _Held(DatasetSync(self._installation.files)))
            may_take_long(held.loaded is None or held.lock.locked() or self._installation.database.is_remote)
            with held.lock:
                if held.loaded is None:
                    self.forget(name, but=uid)
                if held.loaded is None or not held.loaded.covers(head):
                    self._catch_up(name, uid, held, may_defer=True)
                if held.is_behind and not (held.twin and held.twin.is_alive()):
                    held.twin = threading.Thread(target=self._take_over, args=(name, uid, held), daemon=True)
                    held.twin.start()
                if held.loaded and held.loaded.covers(head):
                    return held.loaded
            head = self._installation.database.head(name)
        self.forget(name)
        raise datasets.missing(name)

    def follow(self) -> None:
        """Catches up between requests, so that the first after a quiet spell does not have to."""
        for held in list(self._held.values()):
            if held.loaded:
                with suppress(NotFound):
                    self.get(held.loaded.dataset.name)

    def forget(self, name: str, but: str | None = None) -> None:
        for uid, held in list(self._held.items()):
            if held.loaded and held.loaded.dataset.name == name and uid != but:
                self._held.pop(uid, None)

    def close(self) -> None:
        for held in list(self._held.values()):
            if held.twin:
                held.twin.join()

    def _take_over(self, name: str, uid: str, held: _Held) -> None:
        try:
            with held.lock:
                twin = _Held(held.sync.copy(), held.loaded)
            if self._catch_up(name, uid, twin, may_defer=False) and twin.loaded:
                warm_up(twin.loaded)
                self._catch_up(name, uid, twin, may_defer=True)
                with held.lock:
                    if self._catch_up(name, uid, twin, may_defer=True):
                        held.sync, held.loaded, held.is_behind = twin.sync, twin.loaded, twin.is_behind
        except Exception:
            log.exception("The new models of %s could not be loaded ahead", name)

    def _catch_up(self, name: str, uid: str, held: _Held, may_defer: bool) -> bool:
        """False if the dataset was replaced, or a model was, while it was being read."""
        before, read_number = held.loaded, next_read()
        with self._installation.database.reading() as connection:
            dataset = datasets.find(connection, name)
            if dataset is None or dataset.uid != uid:
                return False
            rows = published = models.every(connection, dataset)
            deferring = False
            if before and not writes.descends_from(connection, dataset, before.dataset):
                may_take_long()
                log.warning("%s is read afresh: the database has lost writes, or this process is far behind", name)
                held.sync, before = DatasetSync(self._installation.files), None
            if before:
                deferring = may_defer and (dataset.last_training, dataset.bulk_version) == (
                    before.dataset.last_training,
                    before.dataset.bulk_version,
                )
                if deferring:
                    rows = {key: before.rows[key] if _may_wait(row, before) else row for key, row in rows.items()}
                may_take_long(
                    _edits(dataset) > _edits(before.dataset) + QUICK_EDITS
                    or dataset.bulk_version > before.dataset.bulk_version
                    or any(row.files and not _is_loaded(row, before) for row in rows.values())
                )
            state = held.sync.catch_up(connection, dataset, keep_snapshot=deferring)
            same_erasures = before and before.dataset.erasures == dataset.erasures
            erased = before.erasures if before and same_erasures else erasures.since(connection, dataset, now() - DAY)
        if (serving := self._models(name, rows, before)) is None:
            return False
        held.loaded = LoadedDataset(dataset, state, rows, serving, erased, read_number)
        held.is_behind = deferring and (rows != published or held.sync.snapshot != dataset.snapshot)
        return True

    def _models(self, name: str, rows: dict[str, ModelRow], before: LoadedDataset | None) -> dict[str, Model] | None:
        serving = {}
        for row in rows.values():
            if before and _is_loaded(row, before):
                serving[row.name] = before.models[row.name]
                continue
            if not row.needs_training:
                algorithm, params = row.definition.resolve()
                serving[row.name] = algorithm(params, Fitted())
            if row.files is None or row.name in serving:
                continue
            try:
                serving[row.name] = model_files.load(self._installation.files, row.files)
            except Damaged as damage:
                if not self._is_published(name, row):
                    return None
                if before and row.name in before.models:
                    serving[row.name] = before.models[row.name]
                if row.files not in self._reported:
                    self._reported.add(row.files)
                    log.warning("The model %s of %s will be trained again: %s", row.name, name, damage)
                    self._on_damage(name)
        return serving

    def _is_published(self, name: str, row: ModelRow) -> bool:
        with self._installation.database.reading() as connection:
            dataset = datasets.find(connection, name)
            return dataset is not None and models.every(connection, dataset).get(row.name) == row


def _is_loaded(row: ModelRow, loaded: LoadedDataset) -> bool:
    held = loaded.rows[row.name] if row.name in loaded.models else None
    return held is not None and held.files == row.files and (bool(row.files) or held.definition == row.definition)


def _may_wait(row: ModelRow, loaded: LoadedDataset) -> bool:
    """Whether it only brings a model that is serving up to date."""
    return (
        bool(row.trained and row.trained.get("routine") and row.name in loaded.models and not _is_loaded(row, loaded))
        and row.definition == loaded.rows[row.name].definition
    )
