"""Which search indexes are built before anyone asks."""

from app.engine.search import index
from app.service.runtime import indexer
from tests.support.servers import eventually, running


def test_indexes_are_built_ahead_only_where_searches_are_expected(tmp_path, monkeypatch):
    built, segment = [], index.Segment
    monkeypatch.setattr(index, "Segment", lambda items, types: built.append(items[0].key) or segment(items, types))
    monkeypatch.setattr(indexer, "ROUND_SECONDS", 0.01)
    with running(home=tmp_path, auto_train=False, trainer=False) as client:
        for name in ("idle", "searched"):
            client.put(f"/v1/datasets/{name}/items/{name}", json={"attributes": {"title": "Mug"}}).raise_for_status()
        client.get("/v1/datasets/idle/recommendations").raise_for_status()
        client.get("/v1/datasets/searched/recommendations?q=mug").raise_for_status()
        eventually(lambda: any(tmp_path.glob("searched/*")), 10)
    with running(home=tmp_path, auto_train=False) as client:
        eventually(lambda: built == ["searched", "searched"], 10)
        client.put("/v1/datasets/idle", json={"public_attributes": []}).raise_for_status()
        eventually(lambda: built == ["searched", "searched", "idle"], 10)
        for name in ("idle", "searched"):
            client.delete(f"/v1/datasets/{name}").raise_for_status()
        eventually(lambda: not any(tmp_path.glob("searched/*")), 10)
