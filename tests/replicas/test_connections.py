import shutil
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import make_url

from app.errors import Unavailable
from app.store.opening import parsed
from tests.support.client import Dataset
from tests.support.servers import eventually, free_port, unless_missing

PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={server}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
pool_mode = session
auth_type = trust
auth_file = users
"""


@pytest.fixture
def pgbouncer(postgres):
    """The port of a pooler in session mode."""
    program, port = unless_missing(shutil.which("pgbouncer"), "PgBouncer"), free_port()

    def listens():
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return True

    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text('"likewise" ""\n')
        Path(folder, "config").write_text(PGBOUNCER.format(server=postgres.port, port=port))
        with subprocess.Popen([program, "--quiet", "config"], cwd=folder, user=postgres.owner) as pooler:
            try:
                eventually(listens)
                yield port
            finally:
                pooler.kill()


def opened(url, name="one"):
    from app.store.postgres import Postgres

    return closing(Postgres(parsed(url), name))


def test_it_serves_and_keeps_its_leases_through_pgbouncer(pgbouncer, shared, replica):
    url = str(make_url(shared["LIKEWISE_DATABASE_URL"]).set(port=pgbouncer))
    with opened(url) as staying:
        with opened(url, "other") as leaving:
            assert (leaving.leases.lead(), staying.leases.lead()) == (True, False)
        eventually(staying.leases.lead)
        with staying.reading() as connection:
            assert connection.exec_driver_sql("SHOW tcp_keepalives_idle").scalar() == "10"
    films = Dataset(replica("pooled", LIKEWISE_DATABASE_URL=url).client, "films").with_films().train()
    assert films.top("s0", model="item-knn")


def test_writes_work_again_after_a_read_only_spell(postgres, tmp_path):
    import psycopg

    url = postgres.url(tmp_path)
    with psycopg.connect(url, autocommit=True) as administrator:
        administrator.execute(f"ALTER DATABASE {make_url(url).database} SET default_transaction_read_only = on")
        with opened(url) as database:
            with database.reading(), database.reading():
                pass
            with pytest.raises(Unavailable, match="takes no writes"), database.writing() as connection:
                connection.exec_driver_sql("CREATE TABLE notes ()")
            administrator.execute(f"ALTER DATABASE {make_url(url).database} RESET ALL")
            for table in ("notes", "others"):
                with database.writing() as connection:
                    connection.exec_driver_sql(f"CREATE TABLE {table} ()")
        assert administrator.execute("SELECT count(*) FROM notes, others").fetchone() == (0,)


def test_a_statement_timeout_is_named_as_the_cause(postgres, tmp_path):
    with (
        opened(postgres.url(tmp_path)) as database,
        pytest.raises(Unavailable, match="statement_timeout"),
        database.reading() as connection,
    ):
        connection.exec_driver_sql("SET LOCAL statement_timeout = 1")
        connection.exec_driver_sql("SELECT pg_sleep(5)")


def test_of_several_servers_the_one_that_answers_is_used(postgres, tmp_path):
    url = postgres.url(tmp_path).replace("@", f"@127.0.0.1:{free_port()},") + "?options=-c%20TimeZone%3DAsia/Tokyo"
    with opened(url) as database, database.reading() as connection:
        assert connection.exec_driver_sql("SELECT inet_server_port()").scalar() == postgres.port
        assert connection.exec_driver_sql("SHOW TimeZone").scalar() == "Asia/Tokyo"


def test_hosts_may_have_no_port_or_be_in_brackets():
    url = parsed("postgres://ann:a,b@one,[::1]:5433/shop?target_session_attrs=any")
    assert (url.password, url.database) == ("a,b", "shop")
    assert url.query == {"host": "one,::1", "port": ",5433", "target_session_attrs": "any"}
