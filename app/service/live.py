"""Each dataset as this process holds it in memory, brought up to date before every answer."""

import logging
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from app.artifacts import model_files
from app.artifacts.files import Damaged
from app.artifacts.follower import Follower
from app.artifacts.home import Home
from app.engine.catalog import Item
from app.engine.models.base import Model
from app.engine.models.registry import AUTO
from app.engine.pace import may_take_long
from app.engine.world import World
from app.errors import Conflict, NotFound, choices
from app.store import datasets, models, records
from app.store.database import Stamp
from app.store.datasets import Dataset
from app.store.models import ModelRow

log = logging.getLogger("likewise")
QUICK_EDITS = 100


@dataclass(frozen=True)
class Live:
    """One version of a dataset, with the models that serve it."""

    dataset: Dataset
    world: World
    rows: Mapping[str, ModelRow]
    models: Mapping[str, Model]

    def row(self, name: str) -> ModelRow:
        if name not in self.rows:
            raise NotFound(f"There is no model {name!r}. {choices(name, self.rows)}")
        return self.rows[name]

    def model(self, name: str) -> Model:
        if name in self.models:
            return self.models[name]
        if reason := self.row(name).reason:
            raise Conflict(f"The model {name!r} could not be trained. {reason}")
        raise Conflict(
            f"The model {name!r} is not trained yet. Wait a few seconds, run `likewise train {self.dataset.name}`, "
            f"or POST /v1/datasets/{self.dataset.name}/train?wait=true."
        )

    def scorer(self, name: str) -> Model | None:
        """Until it is trained, `auto` has no evidence, and so popularity answers."""
        return self.models.get(name) if name == AUTO else self.model(name)

    def user(self, key: str) -> int:
        if (position := self.world.roster.index.get(key)) is None:
            raise records.unknown("users", key)
        return position

    def item(self, key: str) -> Item:
        catalog = self.world.catalog
        if key not in catalog.index or (item := catalog.items[catalog.index[key]]).deleted:
            raise records.unknown("items", key)
        return item


@dataclass
class _Held:
    follower: Follower
    lock: threading.Lock = field(default_factory=threading.Lock)
    live: Live | None = None


def _is_far_behind(live: Live, dataset: Dataset, rows: Mapping[str, ModelRow]) -> bool:
    before = live.dataset
    edits = (
        dataset.row_edits + dataset.item_edits + dataset.version - before.row_edits - before.item_edits - before.version
    )
    published = {name: row.files for name, row in rows.items() if row.files}
    return (
        edits > QUICK_EDITS
        or dataset.bulk_version > before.version
        or published != {name: live.rows[name].files for name in live.models}
    )


class LiveDatasets:
    def __init__(self, home: Home, on_damage: Callable[[str], object]) -> None:
        self._home, self._on_damage = home, on_damage
        self._held: dict[str, _Held] = {}
        self._reported: set[str] = set()

    def if_current(self, stamp: Stamp) -> Live | None:
        """All that most requests need."""
        held = self._held.get(stamp.uid) if stamp.uid else None
        live = held.live if held else None
        return live if live and live.dataset.version >= stamp.version else None

    def get(self, name: str, stamp: Stamp | None = None) -> Live:
        """Holds every write that was acknowledged before the stamp, or before this call, by any process."""
        _, uid, version = stamp or self._home.database.stamp(name)
        while uid:
            held = self._held.get(uid) or self._held.setdefault(uid, _Held(Follower(self._home.files)))
            may_take_long(held.live is None or held.lock.locked())
            with held.lock:
                if held.live is None or held.live.dataset.version < version:
                    held.live = self._caught_up(name, uid, held) or held.live
                if held.live and held.live.dataset.version >= version:
                    return held.live
            _, uid, version = self._home.database.stamp(name)
        self.forget(name)
        raise datasets.missing(name)

    def forget(self, name: str, but: str | None = None) -> None:
        for uid, held in list(self._held.items()):
            if held.live and held.live.dataset.name == name and uid != but:
                self._held.pop(uid, None)

    def _caught_up(self, name: str, uid: str, held: _Held) -> Live | None:
        """None if the dataset was replaced, or a model was, while it was being read."""
        with self._home.database.reading() as connection:
            dataset = datasets.find(connection, name)
            if dataset is None or dataset.uid != uid:
                return None
            rows = models.every(connection, dataset)
            may_take_long(held.live and _is_far_behind(held.live, dataset, rows))
            world = held.follower.catch_up(connection, dataset)
        before, loaded = held.live, {}
        if before is None:
            self.forget(name, but=uid)
        for row in rows.values():
            if row.files is None:
                continue
            previous = before.models.get(row.name) if before else None
            if before and previous and before.rows[row.name].files == row.files:
                loaded[row.name] = previous
                continue
            try:
                loaded[row.name] = model_files.load(self._home.files, row.files)
            except Damaged as damage:
                if not self._is_published(name, row):
                    return None
                if previous:
                    loaded[row.name] = previous
                if row.files not in self._reported:
                    self._reported.add(row.files)
                    log.warning("The model %s of %s will be trained again: %s", row.name, name, damage)
                    self._on_damage(name)
        return Live(dataset, world, rows, loaded)

    def _is_published(self, name: str, row: ModelRow) -> bool:
        with self._home.database.reading() as connection:
            dataset = datasets.find(connection, name)
            return dataset is not None and models.every(connection, dataset).get(row.name) == row
