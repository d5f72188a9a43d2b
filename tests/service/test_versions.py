import sqlite3

import numpy as np
import pytest

from app.service.service import Service
from app.settings import Settings
from tests.support import servers
from tests.support.client import Dataset
from tests.support.servers import running


def scores(data, model="item-knn"):
    return data.results("/items/alien/neighbors", model=model)


def spoil(films):
    films.load("ratings", "user,item,rating\n" + "".join(f"x{k},alien,5\nx{k},titanic,5\n" for k in range(9)))
    return films.train()


def test_a_rollback_serves_the_version_before_until_it_is_released(films):
    assert "no previous version" in films.refusal(409, "POST", "/models/svd/rollback")
    good = scores(films, "svd")
    bad = scores(spoil(films), "svd")
    assert films.get("/models/svd")["previous"]["trained"]["ratings"] == 48
    model = films.call("POST", "/models/svd/rollback")
    assert (model["held"], model["previous"], model["trained"]["ratings"]) == (True, None, 48)
    assert scores(films, "svd") == good != bad
    assert "held" in films.call("POST", "/train", wait=True)["result"]["skipped"]["svd"]
    films.call("PUT", "/models/svd", model, wait=True)
    assert scores(films, "svd") == good
    assert not films.call("POST", "/models/svd/release")["held"]
    assert films.train().get("/models/svd")["trained"]["ratings"] == 66


def test_a_rollback_brings_back_the_definition_and_imported_factors(films):
    factors = {"users": {"s0": [1.0]}, "items": {"jedi": [0.5]}}
    films.call("PUT", "/models/mine/factors", factors, wait=True)
    films.call("PUT", "/models/mine/factors", {"items": {"alien": [1, 2]}, "singular_values": [2, 1]}, wait=True)
    spoil(films).call("POST", "/models/mine/rollback")
    films.call("POST", "/models/mine/release")
    assert films.train().get("/models/mine/factors")["items"] == factors["items"]
    films.model("mine", "svd")
    assert films.call("POST", "/models/mine/rollback")["algorithm"] == "imported"
    assert films.get("/users/s0/export")["factors"] == {"mine": [1.0]}


def test_an_erasure_purges_kept_and_held_versions_and_a_backup_has_them(tmp_path, likewise):
    with running(home=likewise.home, auto_train=False) as client:
        films = spoil(Dataset(client, "films").with_films().train())
        films.call("POST", "/models/user-knn/rollback")
        before = set(likewise.home.glob("models/*/*"))
        likewise.run("backup", tmp_path / "backup.tar")
        films.call("DELETE", "/users/s0")
        films.refusal(409, "POST", "/models/svd/rollback")
        assert not any(model["held"] or model["previous"] for model in films.train().results("/models"))
        assert not before & set(likewise.home.glob("models/*/*"))
    likewise.run("restore", tmp_path / "backup.tar", "--home", tmp_path / "restored", database_url="")
    with running(home=tmp_path / "restored", database_url=None, auto_train=False) as client:
        films = Dataset(client, "films")
        assert films.get("/models/user-knn")["held"]
        assert films.call("POST", "/models/svd/rollback")["trained"]["ratings"] == 48


def purchases(prefix, users, tastes, seed, shift=0):
    """Each user buys 8 items of one of so many equal parts of a catalog of 200. With one part, that is at random."""
    random, size = np.random.default_rng(seed), 200 // tastes
    pairs = ((u, (u % tastes * size + i + shift) % 200) for u in range(users) for i in random.permutation(size)[:8])
    return "user,item\n" + "".join(f"{prefix}{user},i{item}\n" for user, item in pairs)


@pytest.fixture
def shop(tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        data = Dataset(client, "shop")
        data.load("events", purchases("u", 300, 10, 0))
        yield data.train()


def retrain_unasked(home):
    with Service(Settings(home=home, database_url=servers.database_for(home))) as service:
        return service.wait_for(service.train("shop", background=True).result()).outcome


@pytest.mark.slow
def test_a_retraining_is_published_after_good_rows_but_not_after_junk(shop, tmp_path):
    shop.load("events", purchases("v", 300, 10, 1))
    assert {"auto", "item-knn", "svd", "user-knn"} <= set(retrain_unasked(tmp_path)["trained"])
    shop.load("events", purchases("bot", 20_000, 1, 2))
    assert "clearly worse" in retrain_unasked(tmp_path)["skipped"]["svd"]
    model = shop.get("/models/svd")
    assert (model["state"], model["trained"]["users"]) == ("stale", 600)
    assert model["rejected"]["ndcg"] < 0.9 * model["rejected"]["serving_ndcg"]
    model = shop.train().get("/models/svd")
    assert (model["state"], model["rejected"], model["reason"]) == ("ready", None, None)


@pytest.mark.sqlite
@pytest.mark.slow
def test_a_rejection_ends_after_a_day(shop, tmp_path):
    shop.load("events", purchases("bot", 10_000, 1, 2))
    assert "svd" in retrain_unasked(tmp_path)["skipped"]
    assert retrain_unasked(tmp_path)["trained"] == []
    with sqlite3.connect(tmp_path / "likewise.db") as connection:
        connection.execute("UPDATE models SET rejected = json_set(rejected, '$.since', 1) WHERE rejected IS NOT NULL")
    connection.close()
    assert "svd" in retrain_unasked(tmp_path)["trained"]


@pytest.mark.slow
def test_a_model_that_follows_new_tastes_is_published(shop, tmp_path):
    shop.load("events", purchases("v", 5000, 10, 1, shift=10))
    assert "svd" in retrain_unasked(tmp_path)["trained"]
