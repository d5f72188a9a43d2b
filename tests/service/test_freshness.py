"""A write shows in the next answer. The server here never retrains unasked."""

import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.engine.data.catalog import Catalog
from app.engine.data.state import DatasetState
from tests.support.client import ROMANCE, SPACE

MODELS = ["auto", "popular", "content", "user-knn", "item-knn", "svd"]


def test_a_new_user_is_personal_from_the_first_rating_and_follows_a_change_of_mind(films):
    personal = [model for model in MODELS if model != "popular"]
    assert {r["source"] for r in films.results("/users/new/recommendations")} == {"popular"}
    for liked, kind in [("star-wars", SPACE), ("amelie", ROMANCE)]:
        films.rate("new", liked, 5)
        for model in personal:
            best = films.results("/users/new/recommendations", model=model)[0]
            assert (best["id"] in kind[1:], best["source"]) == (True, model)
        films.call("DELETE", f"/users/new/ratings/{liked}")
    assert {r["source"] for r in films.results("/users/new/recommendations")} == {"popular"}


def test_a_new_item_is_served_by_content_at_once_and_an_edit_moves_it(films):
    films.call("PUT", "/items/dune", {"attributes": {"title": "Dune", "genres": ["SciFi", "Adventure"]}})
    assert films.top("s0", model="content")[0] == "dune"
    reply = films.get("/items/dune/neighbors", n=4)
    assert (reply["model"], {result["id"] for result in reply["results"]}) == ("content", set(SPACE))
    films.call("PATCH", "/items/dune", {"attributes": {"genres": ["Romance", "Drama"]}})
    assert films.top("r0", model="content")[0] == "dune"


@pytest.mark.parametrize(
    "change",
    [
        ("PATCH", {"hidden": True}),
        ("PATCH", {"expires_at": "2020-01-01"}),
        ("PATCH", {"available_from": "2999-01-01"}),
        ("DELETE", None),
    ],
)
def test_an_unavailable_item_leaves_every_list_at_once(films, change):
    assert films.top("s0")[0] == "jedi"
    films.call(change[0], "/items/jedi", change[1])
    films.events({"user": "other", "item": "jedi", "type": "purchase"})
    lists = [films.top("s0", model=model, include_seen=True) for model in MODELS] + [films.top("unknown")]
    assert [len(ids) for ids in lists] == [7] * 7
    lists += [films.ids("/items/empire/neighbors", model=model) for model in ("content", "item-knn", "svd")]
    lists.append(films.ids("/items/empire/neighbors", measure="jaccard"))
    assert all(ids and "jedi" not in ids for ids in lists)


def test_popularity_and_plain_figures_follow_writes(films):
    films.events(*({"user": f"fan{k}", "item": "titanic", "type": "purchase"} for k in range(9)))
    assert films.top("unknown")[0] == "titanic"
    before = films.get("/items/jedi/similarity/amelie", measure="jaccard")["overlap"]
    films.rate("both", "jedi", 0)
    films.rate("both", "amelie", 3)
    assert films.get("/items/jedi/similarity/amelie", measure="jaccard")["overlap"] == before + 1


def test_an_erased_user_is_no_ones_neighbor_or_reason(films):
    gone = films.ids("/users/s1/neighbors")[0]
    films.call("DELETE", f"/users/{gone}")
    for how in ({"model": "user-knn"}, {"model": "svd"}, {"model": "content"}, {"measure": "cosine"}):
        assert not {gone, None} & set(films.ids("/users/s1/neighbors", n=20, **how))
    results = films.results("/users/s1/recommendations", model="user-knn", explain=True)
    named = {reason["id"] for result in results for reason in result["reasons"] if reason["kind"] == "neighbor"}
    assert named
    assert not {gone, None} & named


def test_before_training_auto_serves_popularity_and_the_others_say_what_to_do(data):
    data.call("PUT", "")
    assert data.top("anyone") == []
    data.rate("a", "x", 5)
    assert data.results("/users/b/recommendations") == [{"id": "x", "score": 1, "source": "popular"}]
    assert "train" in data.refusal(409, "GET", "/users/a/recommendations", model="item-knn")
    assert "items file" in data.train().refusal(409, "GET", "/users/a/profile")
    assert data.top("a") == []


def test_a_name_that_comes_back_has_nothing_of_its_past(films):
    films.call("DELETE", "")
    films.refusal(404, "GET", "")
    films.rate("a", "x", 5)
    assert films.get()["counts"] == {"users": 1, "items": 1, "ratings": 1, "events": 0}
    assert films.get("/models/svd")["state"] == "untrained"


def test_trending_is_current_and_ignores_dates_in_the_future(data):
    def buy(item, day, users):
        data.events(*({"user": f"{day}-{k}", "item": item, "type": "purchase", "time": day} for k in range(users)))

    buy("old", "2024-01-01", 8)
    data.model("trending", "popular", half_life_days=1)
    assert data.top("nobody", model="trending") == ["old"]
    buy("new", "2024-01-03", 3)
    buy("typo", "2999-01-01", 5)
    scores = {
        result["id"]: result["score"] for result in data.results("/users/nobody/recommendations", model="trending")
    }
    assert (list(scores), scores) == (["new", "old", "typo"], pytest.approx({"new": 3, "old": 2, "typo": 0}, abs=1e-6))


def test_auto_recommends_a_new_item_before_and_after_retraining(films):
    films.call("PUT", "/items/dune", {"attributes": {"title": "Dune", "genres": ["SciFi", "Adventure"]}})
    for _ in range(2):
        assert (set(films.top("s0", n=2)), "dune" in films.top("r0", n=1)) == ({"jedi", "dune"}, False)
        films.train()


def test_single_writes_that_share_a_commit_stay_separate(data):
    data.call("PUT", "", {"rating_scale": {"min": 1, "max": 5}})
    retried = [{"user": "a", "item": "x", "type": "purchase", "order": "1", "value": 2}]
    calls = [
        *[("POST", "/events", retried)] * 20,
        *(("PUT", f"/users/u{k}/ratings/x", {"rating": k % 10}) for k in range(40)),
    ]
    with ThreadPoolExecutor(30) as pool:
        statuses = [reply.status_code for reply in pool.map(lambda call: data.send(*call), calls)]
    assert statuses == [200] * 20 + [200 if 1 <= k % 10 <= 5 else 422 for k in range(40)]
    assert (data.history("a"), data.get()["counts"]["ratings"]) == ([("x", "purchase", 2)], 20)


def test_a_state_is_freed_as_soon_as_a_write_has_replaced_it(films):
    """A cycle would keep each one, with its catalog and all that is derived from it, until a rare collection."""

    def states():
        return sum(isinstance(each, DatasetState | Catalog) for each in gc.get_objects())

    def write_and_ask(year):
        films.call("PATCH", "/items/jedi", {"attributes": {"year": year}})
        films.top("s0", filter="year > 1", explain=True, diversity=0.3)
        films.get("/users/s0/neighbors", measure="pearson")
        films.refusal(422, "GET", "/users/s0/recommendations", filter="nothing = 1")

    write_and_ask(1)
    gc.disable()
    try:
        before = states()
        for year in range(2, 22):
            write_and_ask(year)
        assert states() < before + 6
    finally:
        gc.enable()
