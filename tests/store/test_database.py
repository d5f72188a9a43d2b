import sqlite3

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import event

import app.store.log.tables  # noqa: F401 - adds its tables to `metadata`
from app.errors import Conflict, Invalid, Unavailable
from app.service.data import events
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from app.store.edit import editing
from app.store.tables import metadata
from tests.support import servers


def settings_for(home):
    return Settings(home=home, database_url=servers.database_for(home))


@pytest.fixture
def service(tmp_path):
    with Service(settings_for(tmp_path)) as service:
        yield service


def test_the_migrations_make_the_declared_schema(service):
    with service.installation.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(service, tmp_path):
    with service.installation.database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(Conflict, match="newer Likewise"):
        Service(settings_for(tmp_path))


@pytest.mark.sqlite
def test_more_keys_than_stock_sqlite_can_bind(service):
    engine = service.installation.database.engine
    engine.dispose()
    event.listen(engine, "connect", lambda driver, _: driver.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 32_766))
    keys = [str(number) for number in range(33_000)]
    with service.installation.database.writing() as connection, editing(connection, "d", create=True) as edit:
        edit.touch("users", edit.positions("users", keys).tolist())
        assert edit.positions("users", keys[::-1]).tolist() == list(range(33_000))[::-1]


def test_a_write_that_fails_takes_no_other_in_its_commit_with_it(service):
    def half_done(connection, name, error):
        events.add(connection, name, [Event(user="never", item="x", type="view")])
        raise error

    with service.installation.database.writing("d"):
        good = [service.submit(events.add, "d", [Event(user=f"u{k}", item="x", type="view")]) for k in range(3)]
        bad = [service.submit(half_done, "d", error) for error in (Invalid("refused"), KeyError("a fault"))]
        good.append(service.submit(events.add, "d", [Event(user="u3", item="x", type="view")]))
    assert [future.result()["stored"] for future in good] == [1] * 4
    assert [type(future.exception()) for future in bad] == [Invalid, KeyError]
    assert list(service.dataset_cache.get("d").state.user_index.index) == ["u0", "u1", "u2", "u3"]


@pytest.mark.sqlite
def test_closing_calls_off_a_write_that_waits_for_the_lock(service, tmp_path):
    with service.installation.database.writing():
        with Service(settings_for(tmp_path)) as other:
            waiting = other.submit(events.add, "d", [Event(user="a", item="x", type="view")])
        assert isinstance(waiting.exception(), Unavailable)
