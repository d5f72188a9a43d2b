import json

import pytest

from tests.support.client import Dataset

SETTINGS = {
    "event_types": {"add_to_cart": {"weight": 0.5}},
    "filter": "year > 1900",
    "rating_scale": {"min": 1, "max": 5},
    "item_attributes": {"stock": "number"},
}
FACTORS = {"users": {"s0": [1.0, 0.5]}, "items": {"jedi": [0.5, 1.0], "alien": [1.0, 0.0]}}


@pytest.fixture
def shop(films):
    films.events(*({"user": "s0", "item": "jedi", "type": type_} for type_ in ("addToCart", "view")))
    films.call("PUT", "", SETTINGS)
    films.model("mine", "content", attributes=["genres"])
    films.model("svd", "svd", "textbook", factors=50)
    films.call("PUT", "/scenarios/space", {"model": "mine", "filter": 'genres = "SciFi"', "n": 2})
    return films.train()


def test_a_document_sets_up_a_dataset_that_does_not_exist_and_a_second_time_changes_nothing(shop):
    document, copy = shop.get("/config"), Dataset(shop.client, f"{shop.name}-copy")
    assert document["settings"] == SETTINGS
    assert document["inferred_types"] == {"items": {"genres": "tags", "year": "number"}}
    planned = copy.call("PUT", "/config", document, dry_run=True)
    copy.refusal(404, "GET", "")
    assert {"path": "settings.filter", "before": None, "after": "year > 1900"} in planned["changes"]
    applied = copy.call("PUT", "/config", document)
    assert (applied["created"], applied["changes"]) == (True, planned["changes"])
    assert copy.top("nobody") == []
    copy.with_films().train()
    assert json.dumps(copy.get("/config")) == json.dumps(document)
    assert copy.top("s1", scenario="space") == shop.top("s1", scenario="space") != []
    assert copy.call("PUT", "/config", document) == {"dry_run": False, "created": False, "changes": [], "job": None}
    assert copy.call("POST", "/train", wait=True)["result"]["trained"] == []


def test_what_a_part_leaves_out_is_removed_and_a_part_that_is_left_out_stays(shop):
    assert "uses the model" in shop.refusal(409, "PUT", "/config", {"models": {}})
    changes = shop.call("PUT", "/config", {"models": {}, "scenarios": {}})["changes"]
    assert [change["path"] for change in changes] == ["models.mine", "models.svd", "scenarios.space"]
    assert shop.top("s0", model="svd")
    assert shop.train().get("/models/svd")["params"]["center"] == "neutral"
    assert shop.get("/config")["settings"] == SETTINGS
    shop.call("PUT", "/config", {"settings": {}})
    assert not any(shop.get("/config").values())


def test_a_type_changes_together_with_the_filters_that_name_it(shop):
    settings = {"item_attributes": {"year": "category"}, "filter": 'year != "1970"'}
    shop.call("PUT", "/config", {"settings": settings, "scenarios": {"old": {"filter": 'year IN ["1970", "1971"]'}}})
    assert sorted(shop.top("nobody", scenario="old")) == ["empire", "notting-hill"]


@pytest.mark.parametrize(
    ("part", "said"),
    [
        ({"scenarios": {"a": {"filter": "yaer > 1"}}, "inferred_types": {"items": {"yaer": "number"}}}, "scenarios.a"),
        ({"scenarios": {"a": {"model": "nothing"}}}, "scenarios.a"),
        ({"models": {"a": {"algorithm": "svd", "params": {"facters": 2}}}}, "models.a"),
        ({"modles": {}}, "modles"),
    ],
)
def test_a_document_with_a_mistake_stores_nothing(data, part, said):
    before = data.with_films().get("/config")
    assert said in data.refusal(422, "PUT", "/config", {"settings": {"item_lifetime": "2d"}, **part})
    assert data.get("/config") == before


def test_a_document_never_deletes_imported_factors(films):
    films.call("PUT", "/models/given/factors", FACTORS, wait=True)
    assert films.call("PUT", "/config", films.get("/config"))["changes"] == []
    assert "imported factors" in films.refusal(409, "PUT", "/config", {"models": {}})


def test_every_reply_can_be_sent_back_and_fixes_nothing(shop):
    shop.call("PUT", "/models/given/factors", FACTORS, wait=True)
    shop.model("ease", "ease")
    document = shop.train().get("/config")
    shop.call("PUT", "", shop.get())
    assert shop.get("/models/auto")["state"] == "ready"
    shop.call("PUT", "/scenarios/space", shop.get("/scenarios/space"))
    assert shop.get("/models/svd")["params"]["factors"] < 50
    for model in shop.results("/models"):
        shop.call("PUT", f"/models/{model['name']}", model, wait=model["state"] == "ready")
    assert shop.train().get("/config") == document


def test_a_reply_that_is_sent_back_takes_edits_and_refuses_typos(shop):
    settings, model = shop.get(), shop.get("/models/user-knn")
    settings["event_types"]["view"]["weight"], model["params"]["k"] = 0.1, 3
    shop.call("PUT", "", settings)
    shop.call("PUT", "/models/user-knn", model, wait=True)
    document = shop.get("/config")
    assert document["settings"]["event_types"]["view"] == {"weight": 0.1}
    assert document["models"]["user-knn"] == {"algorithm": "user-knn", "params": {"k": 3}}
    for path in ("", "/models/svd", "/scenarios/space"):
        shop.refusal(422, "PUT", path, shop.get(path) | {"fliter": "a"})
    shop.refusal(422, "PUT", "", {"popularity_half_life_days": 3})


def test_the_commands_move_a_configuration(likewise, tmp_path):
    document = {"settings": {"item_lifetime": "2d"}, "models": {}, "scenarios": {"few": {"n": 2}}, "inferred_types": {}}
    (file := tmp_path / "shop.json").write_text(json.dumps(document))
    assert '+ scenarios.few: {"n":2}' in likewise.run("config", "apply", "shop", file)
    assert json.loads(likewise.run("config", "export", "shop")) == document
