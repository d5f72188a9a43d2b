import pytest

from tests.support.client import Dataset

GIVEN = {"singular_values": [2, 1], "users": {"a": [1, 3], "b": [1, 0]}, "items": {"x": [0.6, 0.8], "y": [0.8, -0.6]}}


def scores(data, user, model):
    return {r["id"]: r["score"] for r in data.results(f"/users/{user}/recommendations", model=model, include_seen=True)}


def test_given_factors_serve_as_given_through_ratings_and_retraining(data):
    data.call("PUT", "/models/m/factors", GIVEN, wait=True)
    assert data.get("/models/m/factors") == GIVEN
    data.rate("a", "y", 5)
    data.rate("new", "x", 4)
    assert scores(data.train(), "a", "m") == pytest.approx({"x": 3.6, "y": -0.2})
    assert scores(data, "new", "m") == pytest.approx({"x": 4, "y": 0})
    assert data.results("/models/m/factors/2/items", order="asc") == [
        {"id": "y", "score": -0.6},
        {"id": "x", "score": 0.8},
    ]
    assert "1 to 2" in data.refusal(404, "GET", "/models/m/factors/3/items")
    data.call("DELETE", "/users/b")
    assert set(data.get("/models/m/factors")["users"]) == {"a", "new"}


def test_bad_factors_leave_the_model_as_it_was(data):
    data.call("PUT", "/models/m/factors", GIVEN, wait=True)
    assert "'z' has 1 factors" in data.refusal(422, "PUT", "/models/m/factors", GIVEN | {"items": {"z": [1]}})
    assert "sending its factors" in data.refusal(422, "PUT", "/models/m", {"algorithm": "imported"})
    assert data.train().get("/models/m/factors") == GIVEN


def test_a_users_factors_come_from_the_current_history(films):
    films.rate("new", "jedi", 5)
    document = films.get("/models/svd/factors", form="folded")
    products = {
        item: sum(a * b for a, b in zip(document["users"]["new"], row, strict=True))
        for item, row in document["items"].items()
    }
    assert products == pytest.approx(scores(films, "new", "svd"))


def test_out_and_in_again_as_csv_tables(likewise, tmp_path):
    films = Dataset(likewise.serve(auto_train="false"), "films").with_films()
    films.rate("-1", "jedi", 5)
    films.train()
    for form in ("explicit", "folded"):
        likewise.run("factors", "export", "films", "svd", tmp_path / "out", "--form", form)
        likewise.run("factors", "import", "films", "copy", tmp_path / "out", "--center", "neutral")
        films.rate(form, "amelie", 4)
        for user in ("s0", "-1", form):
            assert scores(films, user, "copy") == pytest.approx(scores(films, user, "svd"))
    assert films.get()["counts"]["users"] == 15
    (tmp_path / "out/item_factors.csv").write_text("item_id,f1\nx,1\ny,much\n")
    assert "line 3" in likewise.run("factors", "import", "films", "copy", tmp_path / "out", status=1)
