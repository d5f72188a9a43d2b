"""A database that is restored in place, under a process that has read further."""

import asyncio
import sqlite3
from contextlib import closing, contextmanager

import pytest

from app.errors import Conflict
from app.service.access import keys
from app.service.data import events
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from app.store import datasets, writes
from app.training.fitting import fit_model, publish, read_dataset

pytestmark = pytest.mark.sqlite


@pytest.fixture
def service(tmp_path):
    with Service(Settings(home=tmp_path)) as service:
        buy(service, "kept")
        yield service


def buy(service, *items):
    for item in items:
        service.submit(events.add, "d", [Event(user=f"buyer of {item}", item=item, type="purchase")]).result()


@contextmanager
def lost_afterwards(service):
    with (
        closing(sqlite3.connect(service.installation.settings.home / "likewise.db")) as original,
        closing(sqlite3.connect("")) as copy,
    ):
        original.backup(copy)
        yield
        copy.backup(original)


@pytest.mark.parametrize("later_writes", [0, 1, 3, 8])
def test_what_was_lost_is_forgotten_however_many_writes_follow(service, later_writes):
    with lost_afterwards(service):
        buy(service, "lost-0", "lost-1", "lost-2")
        assert len(service.dataset_cache.get("d").state.catalog) == 4
    buy(service, *(new := [f"new-{k}" for k in range(later_writes)]))
    state = asyncio.run(service.loaded("d")).state
    assert list(state.catalog.index) == ["kept", *new]
    assert (state.counts["users"], state.popularity.round().tolist()) == (1 + later_writes, [1] * (1 + later_writes))


def test_a_lost_key_stops_working_and_its_successor_works(service):
    def holder(key):
        return asyncio.run(service.keys_as_of(service.installation.database.head(""))).holder_of(key["key"].encode())

    with lost_afterwards(service):
        assert holder(lost := service.submit_shared(keys.create, keys.KeyRequest()).result())
    assert holder(service.submit_shared(keys.create, keys.KeyRequest()).result())
    assert holder(lost) is None


def test_a_model_of_lost_writes_is_not_published(service):
    job = service.train("d").result()
    with lost_afterwards(service):
        buy(service, "lost")
        dataset, state, rows = read_dataset(service.installation, "d")
    buy(service, "new-0", "new-1")
    trained = fit_model(service.installation, job, dataset, state, rows["item-knn"], lambda _: None)
    with pytest.raises(Conflict, match="lost writes"):
        publish(service.installation, job, dataset, trained)


def test_the_log_of_writes_stays_short_and_a_process_beyond_it_still_catches_up(service, monkeypatch):
    monkeypatch.setattr(writes, "KEPT_WRITES", 5)
    monkeypatch.setattr(writes, "TRIMMED_EVERY", 2)
    first = service.dataset_cache.get("d").dataset
    buy(service, *map(str, range(20)))
    with service.installation.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM writes").scalar() <= 7
        assert not writes.descends_from(connection, datasets.get(connection, "d"), first)
    assert len(service.dataset_cache.get("d").state.catalog) == 21
