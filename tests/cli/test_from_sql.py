"""`likewise import --sql`, from SQLite and from a real PostgreSQL."""

import gzip
import random
import signal
import subprocess
import traceback

import pytest
from sqlalchemy import NullPool, create_engine, select

from app.errors import Invalid, NotFound, Problem, Unavailable
from app.formats.options import ImportOptions
from app.formats.sources import sql_source
from app.formats.sources.sql_url import SourceUrl
from app.service.data import new_rows
from app.service.data.from_sql import SqlImport
from app.service.service import Service
from app.settings import Settings
from app.store import bookmarks, datasets, deletions, tables
from tests.support import servers
from tests.support.postgres import cluster
from tests.support.servers import COMMAND, eventually, free_port

LINES = "SELECT * FROM lines"
PASSWORD = "hunter2secret"


class Source:
    def __init__(self, url):
        self.url, self.engine = url, create_engine(url, poolclass=NullPool)
        self.run(
            "CREATE TABLE lines (id int, user_id text, item_id text, order_id text, quantity int, created_at timestamp)"
        )

    def run(self, *statements):
        with self.engine.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement)

    def add(self, id, user="ann", item="tea", order=None, quantity=1, time=None):
        values = ("NULL" if value is None else repr(value) for value in (id, user, item, order, quantity, time))
        self.run(f"INSERT INTO lines VALUES ({', '.join(values)})")


class Home:
    def __init__(self, service):
        self.installation, self.database = service.installation, service.installation.database

    def load(self, url, since=None, name="shop", options=None, from_start=False, **queries):
        task = SqlImport(name, SourceUrl(url), queries, ImportOptions(**options or {}), since, remembers=bool(since))
        return task.run(self.installation, lambda _: None, from_start)

    def dataset(self, name="shop"):
        with self.database.reading() as connection:
            return datasets.get(connection, name)

    def rows(self, table, name="shop"):
        with self.database.reading() as connection:
            return connection.execute(select(table).where(table.c.dataset == self.dataset(name).id)).all()

    def events(self, name="shop"):
        users = {row.position: row.key or "" for row in self.rows(tables.users, name)}
        items = {row.position: row.key for row in self.rows(tables.items, name)}
        rows = self.rows(tables.interactions, name)
        return sorted((users[row.user], items[row.item], row.value, row.order, row.stamp) for row in rows)

    def values(self):
        return [event[:3] for event in self.events()]

    def items(self):
        return {row.key: row.attributes for row in self.rows(tables.items) if not row.withdrawn}


@pytest.fixture(scope="module")
def postgres():
    with cluster() as server:
        yield server


@pytest.fixture
def lite(tmp_path):
    return Source(f"sqlite:///{tmp_path / 'my shop.db'}")


@pytest.fixture
def remote(postgres, tmp_path):
    return Source(postgres.url(tmp_path))


@pytest.fixture(params=["lite", pytest.param("remote", marks=pytest.mark.slow)])
def source(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def home(tmp_path):
    folder = tmp_path / "home"
    with Service(Settings(home=folder, database_url=servers.database_for(folder))) as service:
        yield Home(service)


@pytest.mark.slow
def test_the_types_of_postgresql(home, remote):
    query = """
        SELECT 123456789012345678901234::numeric AS id, 'Tea: 100%'::char(20) AS title, 4.500::numeric AS weight,
            true AS organic, ARRAY['a, b', 'c'] AS tags, ARRAY[0.5, 1.5] AS embedding, '["x"]'::jsonb AS labels,
            date '2024-03-04' AS released, timestamptz '2024-03-04 12:00+02' AS checked, interval '90 s' AS brewing,
            'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS maker, 'NaN'::numeric AS odd, NULL AS blank -- :all
    """
    home.load(remote.url, items=query)
    home.load(remote.url, since="checked", items=query)
    assert home.items() == {
        "123456789012345678901234": {
            "title": "Tea: 100%",
            "weight": 4.5,
            "organic": True,
            "tags": ["a, b", "c"],
            "embedding": [0.5, 1.5],
            "labels": ["x"],
            "released": "2024-03-04T00:00:00Z",
            "checked": "2024-03-04T10:00:00Z",
            "brewing": 90,
            "maker": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        }
    }


def test_a_column_of_sqlite_may_mix_types(home, lite):
    lite.run(
        "CREATE TABLE r (user_id, item_id, rating)",
        "INSERT INTO r VALUES (7, 'a', 4), ('7', x'62', '4.0'), (7.0, x'00ff', 2.5), (7, 'd', 'great')",
    )
    [report] = home.load(lite.url, ratings="SELECT * FROM r WHERE item_id NOT LIKE '%:x%';")
    assert report["rejections"] == ["line 4: the rating 'great' is not a finite number"]
    assert home.values() == [("7", "00ff", 2.5), ("7", "a", 4), ("7", "b", 4)]


@pytest.mark.parametrize("since", ["id", "created_at"])
def test_rounds_add_up_to_one_whole_import(home, source, since, monkeypatch):
    """With ties, rows that are alike, rows that come late, NULLs, and keys that began before the window."""
    monkeypatch.setattr(new_rows, "WINDOW_ROWS", 8)
    monkeypatch.setattr(new_rows, "WINDOW_TIME", 0)
    monkeypatch.setattr(sql_source, "ROWS_AT_ONCE", 3)
    chance = random.Random(1)
    for round in range(8):
        for step in [round, round, round, max(round - 1, 0), round]:
            time = chance.choice([f"2024-03-0{step + 1} 10:00:00"] * 3 + [None])
            source.add(step, chance.choice("ab"), "tea", chance.choice([None, None, "o1", "o2"]), 1, time)
        home.load(source.url, since, events=LINES)
    home.load(source.url, name="whole", events=LINES)
    assert home.events() == home.events("whole")
    assert sum(value for _, _, value in home.values()) == 40
    [bookmark] = home.rows(tables.bookmarks)
    assert bookmark.start is not None
    assert len(bookmark.seen) < 40 * 8


@pytest.mark.parametrize("since", ["id", "created_at"])
def test_a_row_that_appears_below_the_window_is_not_missed(home, source, since, monkeypatch):
    for name, value in {"WINDOW_ROWS": 2, "WINDOW_TIME": 0, "MAX_RANGES": 4}.items():
        monkeypatch.setattr(new_rows, name, value)

    def add(step, item):
        source.add(step, item=item, order=f"o{step}", time=f"2024-03-{step:02} 10:00:00")

    for step in range(1, 21):
        add(step, "tea")
        if step >= 14:
            home.load(source.url, since, events=LINES)
    for step, item in [(1, "jam"), (9, "tea"), (15, "jam")]:
        add(step, item)
        [report] = home.load(source.url, since, events=LINES)
        assert report["read"] < 15
        assert home.load(source.url, since, events=LINES) == []
    home.load(source.url, name="whole", events=LINES)
    assert home.events() == home.events("whole")
    assert len(home.rows(tables.bookmarks)[0].ranges) == 4


@pytest.mark.slow
def test_the_window_waits_for_an_open_transaction(home, remote, monkeypatch):
    """The late row takes the place of a deleted one, so no count would show it."""
    monkeypatch.setattr(new_rows, "WINDOW_ROWS", 1)
    monkeypatch.setattr(new_rows, "WINDOW_TIME", 0)
    remote.add(1, item="first")
    home.load(remote.url, "id", events=LINES)
    with remote.engine.begin() as slow:
        slow.exec_driver_sql("UPDATE lines SET item_id = 'late'")
        for id in range(2, 8):
            remote.add(id)
            home.load(remote.url, "id", events=LINES)
    home.load(remote.url, "id", events=LINES)
    assert ("ann", "late", 1) in home.values()


@pytest.mark.slow
def test_a_transaction_that_commits_late_is_not_missed(home, remote):
    with remote.engine.begin() as slow:
        slow.exec_driver_sql("INSERT INTO lines VALUES (1, 'bob', 'jam', NULL, 1, NULL)")
        remote.add(2)
        home.load(remote.url, "id", events=LINES)
    assert home.load(remote.url, "id", events=LINES)[0]["read"] == 1
    assert home.values() == [("ann", "tea", 1), ("bob", "jam", 1)]


@pytest.mark.slow
def test_a_connection_that_breaks_midway_stores_nothing(home, remote, caplog):
    query = """
        SELECT k AS user_id, 'tea' AS item_id, CASE WHEN k = 2500 THEN pg_terminate_backend(pg_backend_pid()) END AS cut
        FROM generate_series(1, 5000) AS k
    """
    with pytest.raises(Unavailable, match="cannot be read now"):
        home.load(remote.url, events=query)
    assert not caplog.records
    with pytest.raises(NotFound):
        home.dataset()


def test_only_what_is_new_is_stored_until_the_dataset_is_deleted(home, source):
    queries = {"events": LINES, "items": "SELECT 'tea' AS id2, 'Tea' AS title", "options": {"id_column": "id2"}}
    source.add(1, order="o1")
    home.load(source.url, "id", **queries | {"options": {"id_column": "id2", "dry_run": True}})
    assert len(home.load(source.url, "id", **queries)) == 2
    before = home.dataset()
    assert home.load(source.url, "id", **queries) == []
    assert home.dataset() == before

    source.run("UPDATE lines SET id = 2, quantity = 3")
    assert [report["kind"] for report in home.load(source.url, "id", **queries)] == ["events"]
    assert len(home.load(source.url, "id", from_start=True, **queries)) == 2
    assert home.values() == [("ann", "tea", 3)]
    with home.database.writing() as connection:
        deletions.remove(connection, "shop")
    home.load(source.url, "id", **queries)
    assert home.values() == [("ann", "tea", 3)]


def test_a_crash_before_the_bookmark_is_saved_counts_nothing_twice(home, lite, monkeypatch):
    lite.add(1)
    home.load(lite.url, "id", events=LINES)
    lite.add(2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(bookmarks, "save", lambda *_: 1 / 0)
        home.load(lite.url, "id", events=LINES)
    home.load(lite.url, "id", events=LINES)
    assert home.values() == [("ann", "tea", 2)]


def test_an_old_order_follows_its_status(home, lite):
    lite.add(1, order="o1", time="2024-03-01")
    lite.add(2, item="jam", order="o2", time="2024-03-02")
    lite.run("ALTER TABLE lines ADD status")
    for status, value in [("pending", 1), ("failed", 0), ("paid", 1), ("cancelled", 0), ("paid", 1)]:
        lite.run(f"UPDATE lines SET status = '{status}' WHERE id = 1")
        home.load(lite.url, "id", events=LINES)
        assert home.values() == [("ann", "jam", 1), ("ann", "tea", value)]


def test_a_snapshot_is_read_whole_though_it_has_the_column(home, lite):
    queries = {"events": LINES, "items": "SELECT item_id, id FROM lines", "options": {"mode": "snapshot"}}
    for id, item in enumerate(["tea", "jam", "pie"]):
        lite.add(id, item=item)
        home.load(lite.url, "id", **queries)
    lite.run("DELETE FROM lines WHERE item_id = 'jam'")
    home.load(lite.url, "id", **queries)
    assert set(home.items()) == {"tea", "pie"}


def test_the_source_is_only_read(home, source):
    source.add(1)
    writes = ["WITH k AS (SELECT 1) DELETE FROM lines RETURNING *", "SELECT * FROM lines FOR UPDATE"]
    with pytest.raises(Invalid, match=r"read-?only"):
        home.load(source.url, events=writes[source.url.startswith("postgresql")])
    assert home.load(source.url, events=LINES)[0]["read"] == 1


def test_mistakes_are_named(home, lite, tmp_path):
    lite.add(1, time="25/03/2024")
    for words, url, since, query in [
        ("no SQLite file", f"sqlite:///{tmp_path}/typo.db", None, LINES),
        ("no such table: line", lite.url, None, "SELECT * FROM line"),
        ("2 columns named 'id'", lite.url, None, "SELECT id, * FROM lines"),
        ("gives no rows", lite.url, None, f"{LINES} WHERE id > 1"),
        ("Did you mean 'created_at'", lite.url, "created", LINES),
        ("numbers or one of times", lite.url, "created_at", LINES),
        ("numbers or one of times", lite.url, "id", "SELECT 1 AS id UNION SELECT '2024-01-01'"),
        ("pip install pymysql", "mysql+pymysql://127.0.0.1/shop", None, LINES),
        ("knows no database", "nosuch://127.0.0.1/shop", None, LINES),
    ]:
        with pytest.raises(Invalid, match=words):
            home.load(url, since, events=query)
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://ann:{password}@{host}/shop",
        "postgres://{host}/shop?password={password}",
        "postgresql://{host}/shop?password={password}&sslmode={password}",
        "postgresql://ann:a@{password}@{host}/shop",
        "postgresql://ann:a@{password}/b@{host}/shop",
        "postgresql://{host}/shop?password=a@{password}",
        "postgresql://ann:{password}/shop",
        "postgresql:/ann:{password}@{host}/shop",
        "sqlite://ann:{password}@/{file}",
        "mssql+pyodbc:///?odbc_connect=Server%3D{host}%3BPWD%3D{password}",
    ],
)
def test_no_error_shows_the_password(home, url):
    url = url.format(password=PASSWORD, host=f"127.0.0.1:{free_port()}", file=__file__)
    with pytest.raises(Problem) as raised:
        home.load(url, events=LINES)
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize(
    "url", ["x://ann:{}@db/shop", "x://db/shop?sslpassword={}", "x:///?odbc_connect=PWD%3D{}%3BA%3D1"]
)
def test_a_bookmark_does_not_depend_on_the_password(url):
    assert SourceUrl(url.format("one")).identity() == SourceUrl(url.format("two")).identity()


def test_the_command_takes_its_url_from_a_flag_or_a_variable(likewise, lite):
    lite.add(1)
    command = ("import", "shop", "--events", LINES, "--since-column", "id")
    assert "LIKEWISE_SQL_URL" in likewise.run(*command, status=1)
    assert "query (events): 1 read, 1 stored" in likewise.run(*command, "--sql", lite.url)
    assert "Nothing is new" in likewise.run(*command, sql_url=lite.url)
    assert "no such table" in likewise.run(*command[:3], f"{LINES}x", "--every", "1s", sql_url=lite.url, status=1)
    assert PASSWORD not in likewise.run("import", "shop", f"postgresql://ann:{PASSWORD}@127.0.0.1/shop", status=1)


@pytest.mark.slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_keeps_going_while_the_source_is_down_and_stops_cleanly(likewise, postgres, remote, stop):
    def wait_for(words):
        eventually(lambda: words in likewise.log.read_text() or command.poll() is not None)

    remote.add(1)
    url = remote.url.replace("likewise@", f"likewise:{PASSWORD}@")
    command = likewise.started(
        "import", "shop", "--events", LINES, "--since-column", "id", "--every", "0.2", sql_url=url
    )
    try:
        wait_for("1 read")
        postgres.stop()
        try:
            wait_for("cannot be read now")
        finally:
            postgres.start()
        remote.add(2)
        wait_for("2 read")
    finally:
        command.send_signal(stop)
    status, log = command.wait(30), likewise.log.read_text()
    assert (status, log.count("stored")) == (0, 2), log
    assert "Traceback" not in log
    assert PASSWORD not in log
    assert not any(PASSWORD.encode() in file.read_bytes() for file in likewise.home.rglob("*") if file.is_file())


@pytest.mark.slow
def test_a_dash_is_standard_input(tmp_path):
    command = [COMMAND, "import", "shop", "--ratings", "-", "--home", tmp_path]
    done = subprocess.run(command, input=gzip.compress(b"user,item,rating\na,x,4\n"), capture_output=True, check=True)
    assert b"standard input (ratings): 1 read, 1 stored" in done.stdout
