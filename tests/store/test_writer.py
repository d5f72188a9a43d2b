from contextlib import closing

import pytest

from app.artifacts.installation import Installation
from app.errors import DiskFull, Invalid
from app.settings import Settings
from app.store import datasets
from app.store.database import SHARED
from app.store.migrate import migrate
from app.store.writer import Writer
from tests.support import servers


@pytest.fixture
def database(tmp_path):
    with closing(Installation(Settings(home=tmp_path, database_url=servers.database_for(tmp_path)))) as installation:
        migrate(installation.database, installation.locks)
        yield installation.database


def stored(database):
    with database.reading() as connection:
        return [dataset.name for dataset in datasets.every(connection)]


def create_all(connection, names):
    for name in names:
        datasets.create(connection, name)
        if name == "refused":
            raise Invalid("It is refused.")
    return [name.upper() for name in names]


def test_a_sound_batch_takes_one_call(database):
    calls = []
    with closing(Writer(database)) as writer:
        future = writer.submit_batch(SHARED, lambda c, names: calls.append(names) or create_all(c, names), ["a", "b"])
    assert (future.result(), calls, stored(database)) == (["A", "B"], [["a", "b"]], ["a", "b"])


def test_a_bad_part_fails_alone_whether_likewise_or_the_database_refuses_it(database):
    with closing(Writer(database)) as writer:
        first, refused, twice, last = writer.submit_batch(SHARED, create_all, ["a", "refused", "a", "b"]).result()
    assert (first, type(refused), type(twice).__name__, last) == ("A", Invalid, "IntegrityError", "B")
    assert stored(database) == ["a", "b"]


@pytest.mark.sqlite
def test_a_full_database_fails_the_whole_commit(database):
    def fill(connection, names):
        connection.exec_driver_sql("PRAGMA max_page_count = 1").all()
        return create_all(connection, names)

    with closing(Writer(database)) as writer:
        outcomes = writer.submit_batch(SHARED, fill, ["a", "b" * 1_000_000]).result()
    assert ([type(outcome) for outcome in outcomes], stored(database)) == ([DiskFull] * 2, [])
