import pytest

from tests.support.client import SPACE, explained


def test_the_demo_gives_lists_that_a_person_would_want(demo):
    sequels = {"the-empire-strikes-back", "return-of-the-jedi"}
    for model in ("item-knn", "content"):
        assert sequels <= set(demo.ids("/items/star-wars/neighbors", model=model, n=4))
    for model in ("auto", "item-knn", "user-knn", "svd", "content"):
        assert "return-of-the-jedi" in demo.top("u1", model=model)
    tastes = {feature["name"]: feature["weight"] for feature in demo.get("/users/u1/profile")["features"]}
    assert tastes["genres=Romance"] < 0 < max(tastes.values()) == next(iter(tastes.values()))


@pytest.mark.parametrize("model", ["auto", "popular", "content", "user-knn", "item-knn", "svd"])
def test_reasons_are_named_ordered_and_add_up(demo, model, monkeypatch):
    def results():
        listed = demo.results("/users/u1/recommendations", model=model, explain=True)
        items = ["heat", "aliens", "unknown"]
        return listed + demo.results("/users/u1/predictions", model=model, item=items, explain=True)

    shortened = results()
    monkeypatch.setattr("app.engine.reasons.SHOWN", 100_000)
    for result, full in zip(shortened, results(), strict=True):
        amounts = [reason["contribution"] for reason in result["reasons"]]
        assert explained(full) == pytest.approx(result.get("rating", result["score"])) == sum(amounts)
        assert amounts[:10] == sorted(amounts[:10], reverse=True)
        kinds = [reason["kind"] for reason in result["reasons"]]
        assert "rest" not in kinds or kinds.index("rest") == 10
        assert all("title" in reason for reason in result["reasons"] if reason["kind"] == "item")


def test_options_of_a_list(films):
    assert not {"star-wars", "jedi"} & set(films.top("s0", exclude=["jedi", "unknown"]))
    assert "star-wars" in films.top("s0", include_seen=True)
    [best] = films.results("/users/s0/recommendations", n=1, fields="year,genres")
    assert (best["title"], best["attributes"]) == ("Jedi", {"year": 1972, "genres": ["SciFi", "Adventure"]})


def test_a_guest_gets_what_a_stored_user_with_that_history_does(films):
    history = [{"item": "jedi", "rating": 1}, {"item": "jedi", "rating": 5}, {"item": "unknown"}, {"item": "alien"}]
    guest = films.call("POST", "/recommendations", {"history": history, "model": "item-knn"})["results"]
    assert films.get()["counts"]["users"] == 12
    films.rate("twin", "jedi", 5)
    films.events({"user": "twin", "item": "alien", "type": "purchase"})
    assert guest == films.results("/users/twin/recommendations", model="item-knn")
    ranked = films.call("POST", "/recommendations", {"user": "s0", "candidates": ["titanic", "jedi", "unknown"]})
    assert [result["id"] for result in ranked["results"]] == ["jedi", "titanic"]


def test_predictions_come_in_the_order_asked_with_the_baseline_for_the_unknown(films):
    pairs = [("s0", "jedi"), ("nobody", "jedi"), ("s0", "nothing"), ("s0", "titanic"), ("s0", "star-wars")]
    results = films.call("POST", "/predictions", {"pairs": [{"user": u, "item": i} for u, i in pairs]})["results"]
    assert [(result["user"], result["item"]) for result in results] == pairs
    assert [result["source"] for result in results[:3]] == ["auto", "baseline", "baseline"]
    assert 5 >= results[0]["rating"] > results[3]["rating"] >= 1


def test_with_events_alone_there_are_scores_and_no_ratings(data):
    data.events(*({"user": f"u{k}", "item": item, "type": "purchase"} for k in range(3) for item in SPACE[: k + 2]))
    [result] = data.train().results("/users/u0/predictions", item="jedi")
    assert (result["rating"], result["source"], result["score"] > 0) == (None, "auto", True)
    assert data.get("/items/jedi/similarity/alien", measure="jaccard")["value"] == 0.5


def test_an_undefined_correlation_is_null_with_its_reason(data):
    data.load("ratings", "user,item,rating\na,x,3\na,y,3\nb,x,1\nb,y,5\nc,z,4")
    flat, apart = (data.get(f"/users/a/similarity/{other}", measure="pearson") for other in "bc")
    assert (flat["value"], flat["overlap"], "variation" in flat["reason"]) == (None, 2, True)
    assert (apart["value"], apart["overlap"], "nothing in common" in apart["reason"]) == (None, 0, True)
    assert data.results("/users/a/neighbors", measure="pearson") == []
    assert data.results("/users/a/neighbors", measure="manhattan") == [{"id": "b", "score": -4, "overlap": 2}]
    assert data.get("/users/a/similarity/b", measure="manhattan")["value"] == 4
    assert "min_overlap" in data.get("/users/a/similarity/b", measure="dot", min_overlap=3)["reason"]


def test_an_anonymous_basket_trains_models_and_is_never_named(data):
    data.events(*({"order": "o1", "item": item, "type": "purchase"} for item in ("tea", "cup")))
    data.events({"user": "a", "item": "tea", "type": "purchase"})
    assert (data.train().get()["counts"]["users"], data.ids("/users"), data.ids("/users/a/neighbors")) == (1, ["a"], [])
    [cup] = data.results("/users/a/recommendations", model="user-knn", explain=True)
    assert (cup["id"], cup["source"], [reason["kind"] for reason in cup["reasons"]]) == ("cup", "user-knn", ["rest"])


def test_overlap_counts_co_raters_whatever_the_model(films):
    replies = [films.get("/items/jedi/similarity/empire", model=model) for model in ("svd", "item-knn")]
    assert (
        replies[0]["overlap"]
        == replies[1]["overlap"]
        == films.get("/items/jedi/similarity/empire", measure="dot")["overlap"]
    )


def test_an_item_that_is_new_since_training_is_compared_by_its_content(films):
    films.call("PUT", "/items/dune", {"attributes": {"genres": ["SciFi"]}})
    for user in range(6):
        films.rate(f"s{user}", "dune", 5)
    reply = films.get("/items/dune/similarity/alien")
    assert (reply["model"], reply["value"] > 0) == ("content", True)
