from dataclasses import replace

import numpy as np

from app.artifacts import sums
from app.artifacts.changes import SyncPoint
from app.artifacts.sync import DatasetSync
from app.engine.data.policy import Scale
from app.service.data import events, records
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from app.store import datasets
from app.training import work


def test_kept_sums_with_the_later_rows_are_those_of_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr("app.training.fitting.LARGE_ROWS", 10)
    past = [Event(user=f"u{k % 7}", item=f"i{k % 5}", type="purchase", time=1e9 + k * 40_000) for k in range(60)]
    later = [Event(user=user, item="new", type="view", time=1.004e9) for user in ("u1", "newcomer")]
    with Service(Settings(home=tmp_path)) as service:
        service.submit(events.add, "d", past).result()
        work.train(service.installation, service.train("d").result(), lambda _: None)
        service.submit(events.add, "d", later).result()
        service.submit(records.erase_user, "d", "u2").result()
        with service.installation.database.reading() as connection:
            dataset, files = datasets.get(connection, "d"), service.installation.files
            changes = DatasetSync(files).read(connection, dataset, SyncPoint.of(dataset, dataset.snapshot))
            state = DatasetSync(files).catch_up(connection, replace(dataset, snapshot=None))
    restored = sums.restored(files, changes, state.policy, 6)
    assert (restored.size, restored.clock.days.tolist()) == (53, state.item_stats.clock.days.tolist())
    for name in ("rows", "user_counts", "dated", "undated", "looks"):
        np.testing.assert_allclose(getattr(restored, name), getattr(state.item_stats, name), atol=1e-9)
    assert len(restored.trends) > 3
    for key, trend in restored.trends.items():
        np.testing.assert_allclose(trend.sums(6), state.trend(*key).sums(6), atol=1e-9)
    assert sums.restored(files, changes, replace(state.policy, scale=Scale(0, 77)), 6) is None
