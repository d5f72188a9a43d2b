import random

import numpy as np
import pytest

from app.artifacts.sync import DatasetSync
from app.service.data import events, records
from app.service.data.events import Event, EventChoice
from app.service.service import Service
from app.settings import Settings
from app.store import datasets
from app.training import work


@pytest.mark.parametrize("long_history", [2, 500])
def test_syncing_random_writes_ends_where_reading_afresh_does(tmp_path, monkeypatch, long_history):
    monkeypatch.setattr("app.artifacts.changes.LONG_HISTORY", long_history)
    monkeypatch.setattr("app.artifacts.inference.FEW_ROWS", 20)
    monkeypatch.setattr("app.artifacts.sync.MAX_UNCOMPACTED_USERS", 9)
    chance = random.Random(1)
    with Service(Settings(home=tmp_path)) as service:
        service.submit(
            events.add, "d", [Event(user="a", item=f"i{r}", type="rating", value=r) for r in (1, 5)]
        ).result()
        for step in range(300):
            user, item = f"u{chance.randrange(12)}", f"i{chance.randrange(4)}"
            kind, roll = chance.choice(["rating", "rating", "view", "purchase", "dislike"]), chance.random()
            if roll < 0.9:
                # Few times and orders, so that many a row replaces another or ties with it.
                key = {"time": chance.choice([None, 1e9, 1.1e9]), "order": chance.choice([None, None, "a", "b"])}
                event = Event(user=user, item=item, type=kind, value=chance.randint(1, 5), **key)
                service.submit(events.add, "d", [event]).result()
            elif roll < 0.96:
                service.submit(events.remove, "d", EventChoice(user=user, type=kind)).result()
            else:
                service.submit(records.erase_user, "d", user).exception()
            if step % 120 == 119:
                work.train(service.installation, service.train("d").result(), lambda _: None)
            if chance.random() < 0.5:
                continue
            synced = service.dataset_cache.get("d").state
            with service.installation.database.reading() as connection:
                dataset = datasets.get(connection, "d")
                dataset.snapshot = None
                fresh = DatasetSync(service.installation.files).catch_up(connection, dataset)
            assert (synced.counts, synced.user_index.index) == (fresh.counts, fresh.user_index.index)
            np.testing.assert_allclose(synced.popularity, fresh.popularity, atol=1e-6)
            for position in range(len(fresh.user_index)):
                np.testing.assert_equal(synced.history(position).columns(), fresh.history(position).columns())
