import pytest

from tests.support.client import SPACE, Dataset
from tests.support.servers import eventually


@pytest.mark.slow
def test_workers_read_each_others_writes_and_retrain_unasked_without_a_pause(likewise):
    films = Dataset(likewise.serve("--workers", "2"), "films").with_films()
    eventually(films.is_trained)
    trained = films.get("/models/item-knn")["trained"]
    newcomers = (f"new{number}" for number in range(10_000))

    def retrained():
        films.rate(user := next(newcomers), "jedi", 5)
        for _ in range(3):
            assert set(films.top(user, model="item-knn", n=3)) == set(SPACE) - {"jedi"}
        return films.get("/models/item-knn")["trained"] != trained

    eventually(retrained)


def test_a_restart_maps_saved_models_even_stale_ones_and_rebuilds_damaged_ones(likewise):
    films = Dataset(likewise.serve(auto_train="false"), "films").with_films().train()
    answer = films.results("/users/s0/recommendations", model="svd")
    films.events({"user": "r0", "item": "jedi", "type": "search"})
    models = films.get("/models")
    assert {model["state"] for model in models["results"] if model["name"] in ("auto", "svd")} == {"stale"}
    likewise.stop(kill=True)
    films.client = likewise.serve(auto_train="false")
    assert films.get("/models") == models
    likewise.stop()
    for file in (likewise.home / "models").rglob("*.npy"):
        file.write_bytes(file.read_bytes()[:-8])
    films.client = likewise.serve(auto_train="false")
    assert films.results("/users/s0/recommendations", model="svd") == answer
