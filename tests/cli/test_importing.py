import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.support.client import Dataset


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
