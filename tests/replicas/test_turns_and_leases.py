from contextlib import closing

import pytest
from sqlalchemy import make_url

from app.errors import Problem, Unavailable
from tests.support.servers import eventually


@pytest.fixture
def store(postgres):
    """The module, which needs the extra."""
    from app.store import postgres

    return postgres


@pytest.fixture
def process(store, postgres, tmp_path):
    url = make_url(postgres.url(tmp_path))
    return lambda name: closing(store.Postgres(url, name))


@pytest.mark.parametrize("thaws_into", ["a statement", "its commit"])
def test_a_frozen_writer_loses_its_turn_and_is_told_so(store, process, monkeypatch, thaws_into):
    with process("frozen") as frozen, process("other") as other:
        with other.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE notes (author text)")
        with pytest.raises(Problem, match="Nothing was stored") as refusal, monkeypatch.context() as patch:
            patch.setattr(store, "FROZEN_AFTER_MILLISECONDS", 300)
            with frozen.writing() as stalled:
                patch.undo()
                stalled.exec_driver_sql("INSERT INTO notes VALUES ('frozen')")
                with other.writing() as connection:
                    connection.exec_driver_sql("INSERT INTO notes VALUES ('other')")
                if thaws_into == "a statement":
                    stalled.exec_driver_sql("SELECT 1")
        assert isinstance(refusal.value, Unavailable)
        with frozen.reading() as connection:
            assert connection.exec_driver_sql("SELECT author FROM notes").all() == [("other",)]


def test_after_a_restart_a_process_has_time_to_take_its_lease_again(store, process, postgres, monkeypatch):
    monkeypatch.setattr(store, "GRACE_SECONDS", 3600)
    with process("watcher") as watcher:
        assert not watcher.leases.is_alive("late")
        postgres.stop()
        postgres.start()
        assert watcher.leases.is_alive("late")
        monkeypatch.setattr(store, "GRACE_SECONDS", 0)
        assert (watcher.leases.is_alive("late"), watcher.leases.is_alive("watcher")) == (False, True)


def test_after_a_restart_there_is_again_one_trainer(process, postgres):
    with process("first") as first, process("second") as second:
        assert (first.leases.lead(), second.leases.lead()) == (True, False)
        postgres.stop()
        postgres.start()
        eventually(second.leases.lead)
        eventually(lambda: not first.leases.lead())
        assert second.leases.lead()


def test_a_database_that_is_read_only_is_named_as_the_cause(store, postgres, tmp_path):
    url = make_url(postgres.url(tmp_path)).update_query_dict({"options": "-c default_transaction_read_only=on"})
    with (
        closing(store.Postgres(url, "writer")) as database,
        pytest.raises(Problem, match="takes no writes") as refusal,
        database.writing() as connection,
    ):
        connection.exec_driver_sql("CREATE TABLE notes ()")
    assert isinstance(refusal.value, Unavailable)
