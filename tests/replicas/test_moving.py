from tests.faults.helpers import answers, ratings_file
from tests.support.client import Dataset
from tests.support.servers import Server, running


def everything(client):
    films = Dataset(client, "films")
    exports = [films.send("GET", f"/exports/{kind}").text for kind in ("ratings", "events", "items", "users")]
    stored = [films.get(path) for path in ("", "/models", "/scenarios", "/evaluations", "/models/given/factors")]
    return exports, stored, answers(films), client.get("/v1/keys").json()


def test_an_installation_moves_to_postgres_whole_and_its_backup_restores(likewise, shared, replica, tmp_path):
    url = shared["LIKEWISE_DATABASE_URL"]
    with Server(likewise.home, likewise.log) as server:
        films = Dataset(server.start().client, "films").with_films()
        films.load("ratings", ratings_file(1500))
        films.events({"item": "jedi", "type": "purchase", "order": "Ü\t\\1", "value": 0.1})
        films.events({"user": "s0", "item": "jedi", "type": "purchase", "price": 2.55, "list_id": "3a00000000000fff"})
        films.call("PUT", "/scenarios/home", {"n": 3})
        films.call("PUT", "/models/given/factors", {"users": {"s0": [1 / 3]}, "items": {"jedi": [1]}}, wait=True)
        films.train().call("POST", "/evaluations", {"models": ["svd"]}, wait=True)
        headers = {"Authorization": f"Bearer {server.client.post('/v1/keys', json={'scope': 'admin'}).json()['key']}"}
        server.client.headers.update(headers)
        before = everything(server.client)
        assert "Stop it first" in likewise.run("move", url, status=1)
    assert "Moved films" in likewise.run("move", url, model_store=shared["LIKEWISE_MODEL_STORE"])
    assert "holds datasets" in likewise.run("move", url, status=1)

    (moved := replica("elsewhere").client).headers.update(headers)
    assert everything(moved) == before
    Dataset(moved, "next").rate("a", "x", 5)

    likewise.run(
        "backup",
        tmp_path / "all.tar",
        "--home",
        tmp_path / "cron",
        database_url=url,
        model_store=shared["LIKEWISE_MODEL_STORE"],
    )
    likewise.run("restore", tmp_path / "all.tar", "--home", tmp_path / "restored")
    with running(home=tmp_path / "restored", auto_train=False) as restored:
        restored.headers.update(headers)
        assert everything(restored) == before
