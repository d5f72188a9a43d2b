import os
import signal
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.support.client import Dataset
from tests.support.servers import eventually


@pytest.fixture
def site(tmp_path):
    with zipfile.ZipFile(tmp_path / "ml.zip", "w") as archive:
        archive.writestr("ml/movies.csv", "movieId,title,genres\n1,Heat (1995),Crime\n2,[b]Up (2009),Comedy|Drama\n")
        archive.writestr(
            "ml/ratings.csv", "userId,movieId,rating,timestamp\n7,1,5,964982703\n8,1,4,964982703\n8,2,5,964982704\n"
        )
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_from_a_url_to_a_list_with_no_server(likewise, site):
    assert "404" in likewise.run("import", "films", f"{site}/missing.zip", status=1)
    assert "3 read, 3 stored" in likewise.run("import", "films", f"{site}/ml.zip")
    assert "item-knn" in likewise.run("train", "films")
    listed = likewise.run("recommend", "films", "7", "--model", "item-knn", "--explain", "-n", "1")
    assert "[b]Up (2009) (item-knn)" in listed
    assert "item Heat (1995)" in listed


def test_a_running_server_sees_an_import_which_is_whole_or_nothing(likewise, tmp_path):
    shop = Dataset(likewise.serve(auto_train="false"), "shop")
    (items := tmp_path / "items.csv").write_text("id,title\nx,Tea\n")
    (ratings := tmp_path / "ratings.csv").write_text("who,what,score\na,x,4\na,y,great\nb,x,2\n")
    files = ("--items", items, "--ratings", ratings, "--user-column", "who", "--item-column", "what")
    assert "line 3" in likewise.run("import", "shop", *files, "--strict", status=1)
    shop.refusal(404, "GET", "")
    assert "1 rejected" in likewise.run("import", "shop", *files)
    assert shop.get()["counts"] == {"users": 2, "items": 1, "ratings": 2, "events": 0}
    assert "svd" in likewise.run("train", "shop")
    assert shop.get("/models/svd")["state"] == "ready"


def test_an_import_that_is_killed_leaves_the_dataset_as_it_was_and_holds_no_write_up_for_long(likewise, tmp_path):
    shop = Dataset(likewise.serve(auto_train="false"), "shop")
    shop.rate("a", "x", 5)
    (file := tmp_path / "big.csv").write_text(
        "user,item\n" + "".join(f"{k // 50},{k % 5003}\n" for k in range(700_000))
    )
    log = likewise.home / "likewise.db-wal"
    with likewise.started("import", "shop", "--events", file) as importing, ThreadPoolExecutor(1) as pool:
        # The log grows once the transaction is under way.
        eventually(lambda: log.stat().st_size > 2_000_000)
        importing.send_signal(signal.SIGSTOP)
        waiting = pool.submit(shop.rate, "b", "x", 4)
        assert shop.top("nobody") == ["x"]
        importing.kill()
        assert waiting.result()["rating"] == 4
    assert shop.get()["counts"] == {"users": 2, "items": 1, "ratings": 2, "events": 0}
    likewise.run("export", "shop", "ratings", "-o", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text().startswith('{"user_id":"a","item_id":"x","rating":5.0,')


def test_a_large_dry_run_refuses_the_snapshot_that_the_import_would(likewise, tmp_path):
    feed, orders = tmp_path / "feed.csv", tmp_path / "orders.csv"
    feed.write_text("item,price\n" + "".join(f"i{k},5\n" for k in range(10)))
    likewise.run("import", "shop", "--items", feed)
    feed.write_text("item,price\ni0,5\n")
    orders.write_text("user,item\n" + "".join(f"u{k},i0\n" for k in range(6000)))
    nightly = ("import", "shop", "--items", feed, "--events", orders, "--mode", "snapshot", "--dry-run")
    assert "would withdraw 9 of 10" in likewise.run(*nightly, status=1)
    assert "9 withdrawn" in likewise.run(*nightly, "--force")
    assert likewise.run("export", "shop", "events").count("\n") == 1


def test_a_fee_that_only_the_orders_beside_a_snapshot_name_is_not_listed(likewise, tmp_path):
    (feed := tmp_path / "feed.csv").write_text("item,price\ntea,5\n")
    (orders := tmp_path / "orders.csv").write_text("user,item\na,tea\na,fee\n")
    assert "1 withdrawn" in likewise.run("import", "shop", "--items", feed, "--events", orders, "--mode", "snapshot")
    assert [line.split()[1] for line in likewise.run("recommend", "shop", "new").splitlines()] == ["tea"]


def test_a_mistyped_path_leaves_no_home_behind(likewise, tmp_path):
    assert "There is no file" in likewise.run("import", "shop", "--events", tmp_path / "odrers.csv", status=1)
    assert not likewise.home.exists()


def test_a_fee_is_named_as_hidden_unless_the_items_beside_the_orders_have_it(likewise, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/events.csv").write_text("order_id,user,item\n1,ann,tea\n1,ann,postage\n1,ann,shipping\n")
    (tmp_path / "feed.csv").write_text("id,title\nshipping,A History of Ships\n")
    printed = likewise.run("import", "shop", str(tmp_path / "shop"), "--items", str(tmp_path / "feed.csv"))
    assert "come in hidden: postage. To have one listed" in printed


def test_a_pipe_is_read_once_and_whole(likewise, tmp_path):
    """A shell gives one for `<(command)`."""
    os.mkfifo(pipe := tmp_path / "pipe")
    text = "user,item\n" + "".join(f"user-{k},tea\n" for k in range(2000))
    threading.Thread(target=pipe.write_text, args=(text,), daemon=True).start()
    assert "2,000 read, 2,000 stored" in likewise.run("import", "shop", "--events", pipe)
