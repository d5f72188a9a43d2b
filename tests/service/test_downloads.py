"""An export whose reader stalls holds no read of the database, and only so much of the disk for so long."""

import os
import resource
import subprocess
import threading
from contextlib import ExitStack, closing

import httpx
import psutil
import pytest

from app.api.routes import exports
from app.artifacts.installation import Installation
from app.service.data import spools
from app.settings import Settings
from tests.support import servers
from tests.support.client import Dataset
from tests.support.servers import COMMAND, eventually, running

# With ids this long, the events come to 25 MB, which is more than the buffers of a connection or a pipe hold.
EVENTS = 60_000
_OPEN_READS = """
    SELECT count(*) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid != pg_backend_pid()
    AND backend_xmin IS NOT NULL
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads") / "home"


@pytest.fixture(scope="module")
def shop(home):
    with running(home=home, auto_train=False) as client:
        data = Dataset(client, "shop")
        rows = (f"{'u' * 200}{k // 250},{'i' * 200}{k % 250},buy\n" for k in range(EVENTS))
        data.load("events", "user_id,item_id,type\n" + "".join(rows))
        data.load("items", "item_id,plot\n" + "".join(f"{k},{'long ' * 19_000}\n" for k in range(250)))
        yield data


def holds_no_read(shop, home):
    """Whether the database could drop the old copy of a row that changes now."""
    shop.call("PUT", "/users/other", {"attributes": {"note": os.urandom(4).hex()}})
    settings = Settings(home=home, database_url=servers.database_for(home))
    with closing(Installation(settings)) as own, own.database.engine.connect() as connection:
        if own.database.is_remote:
            return not connection.exec_driver_sql(_OPEN_READS).scalar()
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()


def download(shop, kind="events"):
    return shop.client.stream("GET", f"{shop.base}/exports/{kind}")


@pytest.mark.parametrize(("kind", "rows"), [("events", EVENTS), ("items", 500)])
def test_a_stalled_client_holds_no_read_and_can_go_on(shop, home, kind, rows):
    with download(shop, kind) as reply:
        lines = reply.iter_lines()
        next(lines)
        eventually(lambda: holds_no_read(shop, home), seconds=30)
        assert sum(1 for _ in lines) == rows


def test_a_stalled_pipe_holds_no_read(shop, home):
    environment = os.environ | {"LIKEWISE_HOME": str(home), "LIKEWISE_DATABASE_URL": servers.database_for(home) or ""}
    with subprocess.Popen([COMMAND, "export", "shop", "events"], stdout=subprocess.PIPE, env=environment) as command:
        command.stdout.readline()
        eventually(lambda: holds_no_read(shop, home), seconds=30)
        assert sum(1 for _ in command.stdout) == EVENTS
    assert command.returncode == 0


def test_stalled_clients_are_few_and_are_dropped(shop, monkeypatch):
    monkeypatch.setattr(spools, "_places", places := threading.BoundedSemaphore(2))
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(download(shop))
        assert "being downloaded already" in shop.refusal(503, "GET", "/exports/ratings")
    eventually(lambda: places._value == 2)

    monkeypatch.setattr(exports, "STALL_SECONDS", 0.2)
    with download(shop) as reply:
        eventually(lambda: places._value == 2)
        with pytest.raises(httpx.RemoteProtocolError):
            reply.read()


def test_a_client_that_hangs_up_leaves_no_read(shop, home):
    with download(shop):
        pass
    eventually(lambda: all(thread.name != "export" for thread in threading.enumerate()))
    eventually(lambda: holds_no_read(shop, home), seconds=30)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits a running process")
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_a_full_disk_never_gives_a_file_that_looks_whole(likewise, format):
    data = Dataset(likewise.serve(auto_train="false"), "shop")
    rows = (f"u,i,buy,{os.urandom(60).hex()}\n" for _ in range(120_000))
    data.load("events", "user_id,item_id,type,order\n" + "".join(rows))
    data.load("items", "item_id,plot\n" + "".join(f"{k},{'long ' * 19_000}\n" for k in range(50)))
    whole = data.send("GET", "/exports/events", format=format).content
    process = psutil.Process(likewise.servers[0].pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)

    process.rlimit(psutil.RLIMIT_FSIZE, (2**20, limits[1]))
    for kind in ("events", "items"):
        assert "disk is full" in data.refusal(507, "GET", f"/exports/{kind}", format=format)
    # The disk now fills near the end, by when the first bytes may have gone out.
    process.rlimit(psutil.RLIMIT_FSIZE, (len(whole) - 10, limits[1]))
    try:
        assert "disk is full" in data.refusal(507, "GET", "/exports/events", format=format)
    except httpx.RemoteProtocolError:
        assert "An export was cut off: The disk is full" in likewise.log.read_text()

    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    assert data.send("GET", "/exports/events", format=format).content == whole
    assert "Traceback" not in likewise.log.read_text()
