"""Imports and undos that are stored in steps, as large ones are with SQLite."""

import itertools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import pytest
from sqlalchemy import func, select, update

from app.artifacts import backups, moving
from app.errors import Conflict, DiskFull, Invalid
from app.formats import groups
from app.formats.options import ImportOptions
from app.service.data import imports, undo
from app.service.service import Service
from app.settings import Settings, sqlite_url
from app.store import (
    bulk,
    datasets,
    deletions,
    edit,
    holds,
    interactions,
    jobs,
    long_edits,
    purges,
    records,
    sqlite,
    tables,
)
from app.store.log import crediting
from app.store.long_edits import LongEdit
from app.store.opening import file_of
from tests.support import servers
from tests.support.client import Dataset
from tests.support.servers import running

FILES = {
    "items": "item_id,title,year:category\nalien,Aliens,1986\nnew,New,2020\n",
    "users": "user_id,city\ns0,Oslo\nstranger,Rome\n",
    "ratings": "user_id,item_id,rating\ns0,alien,1\ns1,other,2\nnewcomer,jedi,3\n",
    "events": "event_id,user_id,item_id,event_type\n1,s0,jedi,wish\n",
}
KILLED_IMPORT = """
import os, sys
from app.cli.main import main
from app.store import imports, long_edits
long_edits.SHORT_ROWS, imports.record = -1, lambda *_: os._exit(9)
main()
"""


@pytest.fixture(autouse=True)
def _always_in_steps(monkeypatch):
    monkeypatch.setattr(long_edits, "SHORT_ROWS", -1)


@pytest.fixture
def sources(tmp_path):
    for kind, text in FILES.items():
        (tmp_path / kind).write_text(text)
    return [imports.ImportFile(kind, tmp_path / kind, "data.csv") for kind in FILES]


@pytest.fixture
def service(tmp_path):
    with Service(Settings(home=tmp_path / "home", database_url=servers.database_for(tmp_path / "home"))) as service:
        yield service


@pytest.fixture
def films(service, tmp_path):
    with running(home=tmp_path / "home", auto_train=False, trainer=False) as client:
        yield Dataset(client, "films").with_films()


def seen(data):
    exports = [data.send("GET", f"/exports/{kind}").text for kind in FILES]
    return exports, data.history("s0"), data.get()["counts"], data.get()["item_attributes"]


def stored(service):
    """Every table of data as it is, with no view in the way."""
    chosen = (tables.users, tables.items, tables.interactions, tables.event_ids, tables.holds, tables.writes)
    with service.installation.database.writing() as connection:
        journal = (tables.replaced_users, tables.replaced_items, tables.replaced_interactions)
        return [sorted(map(str, connection.execute(select(table)))) for table in (*chosen, *journal)]


def load(service, name, sources, **options):
    return imports.load(service.installation, name, sources, ImportOptions(**options), lambda _: None)


@contextmanager
def paused_before_publishing(service, monkeypatch, work):
    """Runs the work until all but its last step is stored, and lets it end afterwards."""
    reached, allowed, original = threading.Event(), threading.Event(), LongEdit.calls_for_retraining

    def pause(edit):
        if not reached.is_set():
            reached.set()
            allowed.wait(60)
        original(edit)

    monkeypatch.setattr(LongEdit, "calls_for_retraining", pause)
    result = service.importer.submit("paused", work)
    try:
        assert reached.wait(60)
        yield
    finally:
        allowed.set()
        result.result()


def test_until_an_import_ends_only_its_own_datasets_writes_wait(service, films, sources, monkeypatch):
    before, other = seen(films), Dataset(films.client, "other")
    with paused_before_publishing(service, monkeypatch, lambda: load(service, "films", sources)):
        (waiting := threading.Thread(target=films.rate, args=("s0", "alien", 2))).start()
        queued = films.call("POST", "/imports", "user_id,age\ns1,30\n", kind="users")
        other.rate("ann", "lamp", 5)
        assert other.load("ratings", FILES["ratings"])["stored"] == 3
        assert seen(films) == before
        with service.installation.database.reading() as connection:
            dataset = datasets.get(connection, "films")
            assert records.changed_users(connection, dataset, dataset.version) == []
        assert service.dataset_cache.get("films").state.counts == before[2]
        assert waiting.is_alive()
    waiting.join()
    assert {("alien", "rating", 2), ("jedi", "wish", 1)} <= set(films.history("s0"))
    servers.eventually(lambda: films.get(f"/jobs/{queued['id']}")["status"] == "done")


def test_a_new_dataset_appears_whole(service, films, sources, monkeypatch):
    fresh = Dataset(films.client, "fresh")
    with paused_before_publishing(service, monkeypatch, lambda: load(service, "fresh", sources)):
        fresh.refusal(404, "GET", "")
        Dataset(films.client, "other").rate("ann", "lamp", 5)
    assert fresh.get()["counts"] == {"users": 4, "items": 4, "ratings": 3, "events": 1}


def test_many_new_users_keep_their_own_rows_and_attributes(service, films, monkeypatch):
    monkeypatch.setattr(edit, "SORTED_FROM_USERS", 2)
    monkeypatch.setattr(groups, "ROWS_AT_ONCE", 250)
    monkeypatch.setattr(interactions, "ROWS_IN_A_STEP", 1000)
    rows = [(f"n{k * 37 % 100}", f"m{k // 100}", 1 + k % 5, 1_700_000_000 - k) for k in range(6000)]
    lines = [",".join(map(str, row)) for row in [("user_id", "item_id", "rating", "time"), *rows, ("s0", "m0", 2, "")]]
    films.load("ratings", "\n".join(lines))
    films.load("users", "user_id,city\nzoe,Oslo\nn74,Bern\nabe,Rome\n")
    assert [films.get(f"/users/{key}")["attributes"]["city"] for key in ("zoe", "n74", "abe")] == [
        "Oslo",
        "Bern",
        "Rome",
    ]
    state = service.dataset_cache.get("films").state
    for user in ("n0", "n74", "n99"):
        history = state.history(state.user_index.index[user])
        own = [(item, rating) for key, item, rating, _ in reversed(rows) if key == user]
        assert [
            (state.catalog.items[k].key, value) for k, value in zip(history.item, history.value, strict=True)
        ] == own
    assert (films.get("/users/s0")["ratings"], state.counts["ratings"]) == (5, 6049)


def test_an_erasure_and_a_purge_reach_the_journal(service, films, sources):
    for _ in range(2):
        load(service, "films", sources)
    films.call("DELETE", "/users/s0")
    films.call("DELETE", "/items/other", purge=True)
    films.call("DELETE", "/items/new", purge=True)
    users, items, rows = map(str, stored(service)[-3:])
    assert ("Rome" in users, "Aliens" in items, len(stored(service)[-1])) == (True, True, 1), rows
    assert not any(word in users + items for word in ("s0", "Oslo", "New"))


def test_a_dry_run_does_not_see_the_event_ids_of_an_unfinished_import(service, films, sources, monkeypatch):
    with paused_before_publishing(service, monkeypatch, lambda: load(service, "films", sources)):
        # The dry run of a large file only reads.
        monkeypatch.setattr(imports, "SNAPSHOT_FROM_ROWS", 0)
        assert load(service, "films", sources[-1:], dry_run=True)[0]["stored"] == 1


def test_an_undo_appears_whole(service, films, sources, monkeypatch):
    before = seen(films)
    load(service, "films", sources)
    after, job = seen(films), films.ids("/imports")[0]
    with paused_before_publishing(service, monkeypatch, lambda: undo.undo(service.installation, "films", job)):
        assert seen(films) == after != before
    assert seen(films) == before


def test_events_can_be_imported_again_after_an_undo_that_could_not_tidy_up(service, films, sources, monkeypatch):
    load(service, "films", sources[-1:])
    with monkeypatch.context() as patch:
        patch.setattr("app.store.imports.tidy", lambda *_: None)
        undo.undo(service.installation, "films", films.ids("/imports")[0])
    assert load(service, "films", sources[-1:])[0]["stored"] == 1
    assert ("jedi", "wish", 1) in films.history("s0")
    assert load(service, "films", sources[-1:])[0]["duplicates"] == 1


def test_a_dry_run_a_failed_import_and_a_failed_undo_leave_nothing(service, films, sources, monkeypatch):
    def refuse(_edit):
        raise Invalid("It is refused.")

    before = stored(service)
    for name in ("films", "fresh"):
        assert [result["stored"] for result in load(service, name, sources, dry_run=True)] == [2, 2, 3, 1]
    assert stored(service) == before
    load(service, "films", sources)
    before = stored(service)
    monkeypatch.setattr(LongEdit, "calls_for_retraining", refuse)
    with pytest.raises(Invalid):
        load(service, "films", sources)
    with pytest.raises(Invalid):
        undo.undo(service.installation, "films", films.ids("/imports")[0])
    assert stored(service) == before


@pytest.mark.sqlite
def test_an_import_stops_before_the_disk_is_full(service, films, sources, monkeypatch):
    before, room = stored(service), iter([2**40] * 6)
    monkeypatch.setattr(sqlite.Sqlite, "_free_bytes", lambda _: next(room, 2**20))
    with pytest.raises(DiskFull):
        load(service, "films", sources)
    assert stored(service) == before


@pytest.mark.slow
@pytest.mark.sqlite
@pytest.mark.parametrize("cleared_by", ["a write", "the trainer"])
def test_a_killed_import_is_never_seen_and_is_cleared(service, films, sources, tmp_path, cleared_by):
    before, rows = seen(films), stored(service)
    files = [part for source in sources for part in (f"--{source.kind}", source.path)]
    command = [sys.executable, "-c", KILLED_IMPORT, "import", "films", *files, "--home", tmp_path / "home"]
    assert subprocess.run(command, check=False).returncode == 9
    assert (seen(films), stored(service) == rows) == (before, False)
    if cleared_by == "a write":
        films.refusal(404, "DELETE", "/users/stranger")
    else:
        service.trainer.start(on_schedule=False)
    servers.eventually(lambda: stored(service) == rows)


@pytest.mark.sqlite
def test_a_process_of_another_home_leaves_a_live_import_alone(service, films, sources, tmp_path, monkeypatch):
    with (
        Service(Settings(home=tmp_path / "elsewhere", database_url=service.installation.settings.url)) as other,
        paused_before_publishing(service, monkeypatch, lambda: load(service, "films", sources)),
    ):
        other.installation.database.recover()
        with pytest.raises(Conflict, match="Stop it first"):
            moving.move(other.installation, sqlite_url(tmp_path / "moved.db"))
    assert {("alien", "rating", 1), ("jedi", "wish", 1)} <= set(films.history("s0"))


@pytest.mark.sqlite
def test_reads_beside_an_import_still_use_their_indexes(service, films, sources, monkeypatch):
    films.load("ratings", "user_id,item_id,rating\n" + "".join(f"u{k % 2000},m{k // 2},3\n" for k in range(4000)))
    films.rate("s0", "jedi", 1)
    with (
        paused_before_publishing(service, monkeypatch, lambda: load(service, "films", sources)),
        service.installation.database.reading() as connection,
    ):
        assert holds.find(connection, "films")
        dataset, hundreds = datasets.get(connection, "films"), []
        connection.connection.driver_connection.set_progress_handler(lambda: hundreds.append(1), 100)
        [user] = changed = interactions.users_changed_since(connection, dataset, dataset.version - 1)
        assert len(interactions.histories_of(connection, dataset, changed, dataset.version - 1)) == 5
        assert len(interactions.history(connection, dataset, int(user), 0, 10)) == 5
        assert records.changed_items(connection, dataset, dataset.version - 1) == []
        own = select(func.count()).where(tables.interactions.c.dataset == dataset.id, tables.interactions.c.user == 0)
        assert connection.scalar(own) == 5
        query = f"SELECT position {crediting._CHANGED_USERS}"
        assert len(list(bulk.rows(connection, query, dataset.id, dataset.version - 1, dataset.version, 0, 0))) == 1
        connection.connection.driver_connection.set_progress_handler(None, 0)
    # Reading any table whole would take tens of thousands of SQLite's instructions.
    assert len(hundreds) < 40


@pytest.mark.sqlite
def test_others_write_between_the_steps_of_a_deletion_and_one_that_was_cut_short_is_finished(
    service, films, sources, monkeypatch
):
    kept = stored(service)
    for _ in range(2):
        load(service, "doomed", sources)
    monkeypatch.setattr(deletions, "IN_A_STEP", dict.fromkeys(deletions.IN_A_STEP, 2))
    steps, last_key = itertools.count(), deletions._last_key

    def write_and_fail(*arguments):
        if next(steps) < 3:
            service.submit_shared(lambda _: None).result(10)
            return last_key(*arguments)
        raise DiskFull.because()

    with monkeypatch.context() as patch:
        patch.setattr(deletions, "_last_key", write_and_fail)
        (doomed := Dataset(films.client, "doomed")).call("DELETE", "")
    doomed.refusal(404, "GET", "")
    assert "stranger" in str(stored(service))
    doomed.rate("ann", "lamp", 5)
    assert doomed.get()["counts"] == {"users": 1, "items": 1, "ratings": 1, "events": 0}
    doomed.call("DELETE", "")
    service.installation.database.recover()
    assert stored(service) == kept


@pytest.mark.sqlite
def test_an_unfinished_deletion_leaves_no_trace_after_a_restore_or_a_move(sources, tmp_path):
    def assert_only_kept(service):
        assert stored(service) == kept
        assert purges.purge(service.installation.database)
        assert b"stranger" not in file_of(service.installation.settings.url).read_bytes()

    with Service(Settings(home=tmp_path / "old")) as old:
        load(old, "kept", sources[2:])
        kept = stored(old)
        for _ in range(2):
            load(old, "doomed", sources)
        doomed = old.submit(deletions.remove, "doomed").result()
        backups.back_up(old.installation, tmp_path / "backup.tar")
        moving.move(old.installation, url := sqlite_url(tmp_path / "moved.db"))
        assert_only_kept(old)
    with Service(Settings(home=tmp_path / "old", database_url=url)) as moved:
        assert_only_kept(moved)
    backups.restore(settings := Settings(home=tmp_path / "new"), tmp_path / "backup.tar")
    with Service(settings) as restored:
        # A dataset with the same id would get the rows that are left.
        assert restored.submit(datasets.create, "doomed").result().id > doomed.id
        restored.installation.database.recover()
        assert_only_kept(restored)


def test_a_deletion_and_a_write_of_keys_and_jobs_do_not_wait_for_each_other_in_a_ring(service, films):
    job, database = service.train("films").result(), service.installation.database
    with ThreadPoolExecutor(1) as pool:
        with database.writing() as connection:
            connection.execute(update(tables.installation).values(keys_version=1))
            deletion = pool.submit(films.call, "DELETE", "")
            assert not wait([deletion], 0.3).done
            jobs.claim(connection, job, None, job.request)
        deletion.result()
    with database.reading() as connection:
        assert jobs.find(connection, job.id) is None
