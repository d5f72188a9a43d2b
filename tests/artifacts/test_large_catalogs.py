from app.artifacts import snapshots
from app.service.data import imports
from tests.support.client import Dataset
from tests.support.servers import running


def test_a_catalog_that_an_import_left_out_of_the_snapshot_is_whole_after_a_restart(tmp_path, monkeypatch):
    monkeypatch.setattr(imports, "SNAPSHOT_FROM_ROWS", 0)
    with running(home=tmp_path, auto_train=False) as server:
        shop = Dataset(server, "shop")
        shop.load("items", "id,title\nlamp,Lamp\ndesk,Desk\n")
        shop.load("events", "user,item\nann,lamp\n")
        monkeypatch.setattr(snapshots, "CATALOG_BYTES_IN_AN_IMPORT", 0)
        shop.load("items", "id,title\nlamp,Red lamp\nrug,Rug\n")
        shop.load("events", "user,item\nbob,rug\n")
    for _ in range(2):
        with running(home=tmp_path, auto_train=False) as server:
            shop = Dataset(server, "shop")
            titles = {item["id"]: item["title"] for item in shop.results("/items")}
            assert titles == {"lamp": "Red lamp", "desk": "Desk", "rug": "Rug"}
            shop.train()
