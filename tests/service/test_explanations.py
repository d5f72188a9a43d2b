"""What a list tells a customer and a developer about itself."""

import pytest

from tests.support.client import SPACE


def ask(data, **body):
    return data.call("POST", "/recommendations", body)


@pytest.mark.parametrize("model", ["auto", "item-knn"])
def test_because_names_only_items_that_were_liked_and_are_not_hidden(films, model):
    films.call("PATCH", "/items/empire", {"hidden": True})
    stars = {"star-wars": 5, "empire": 5, "jedi": 3, "amelie": 1}
    history = [{"item": item, "rating": rating} for item, rating in stars.items()]
    results = ask(films, model=model, history=history, explain=True)["results"]
    assert results[0]["id"] == "alien"
    assert results[0]["because"] == [{"kind": "item", "id": "star-wars", "title": "Star-Wars"}]
    assert {cause["id"] for result in results for cause in result["because"]} == {"star-wars"}


def test_because_gives_a_feature_a_title_and_is_empty_for_popular_items(films):
    [result] = ask(films, model="content", history=[{"item": "amelie", "rating": 5}], explain=True, n=1)["results"]
    assert {"kind": "feature", "id": "genres=Romance", "title": "Romance"} in result["because"]
    assert [result["because"] for result in ask(films, explain=True, n=2)["results"]] == [[], []]
    assert "because" not in ask(films, user="s0")["results"][0]


def test_rest_is_the_last_reason(demo):
    for result in ask(demo, user="u1", explain=True)["results"]:
        *named, last = result["reasons"]
        assert last["kind"] == "rest"
        assert named == sorted(named, key=lambda reason: -reason["contribution"])


def test_an_empty_or_popular_list_says_why(films):
    cases = {
        "no history": {"user": "stranger"},
        "nothing that was liked": {"history": [{"item": "alien", "rating": 1}]},
        "passes the filter": {"user": "s0", "filter": "year > 3000"},
        "None of the candidates": {"user": "s0", "candidates": ["typo"]},
        "`exclude`": {"candidates": SPACE, "exclude": SPACE},
        "`include_seen`": {"user": "s0", "filter": 'id = "star-wars"'},
    }
    assert [words for words, body in cases.items() if words not in ask(films, **body)["note"]] == []
    assert "note" not in ask(films, user="s0", n=1)
    assert "note" not in ask(films, model="popular")


def test_before_training_the_note_says_so(data):
    data.events({"user": "a", "item": "x", "type": "buy"}, {"user": "b", "item": "y", "type": "buy"})
    assert "has not been trained" in ask(data, user="a")["note"]


def test_candidates_come_back_seen_or_not_unless_that_is_refused(films):
    def listed(**more):
        return {result["id"] for result in ask(films, user="s0", candidates=SPACE, **more)["results"]}

    assert (listed(), listed(include_seen=False)) == (set(SPACE), {"jedi"})


def test_because_never_shows_what_describes_the_user(demo):
    model = demo.model("by-people", "content", direction="users")
    [result] = ask(demo, user="u1", model=model, explain=True, n=1)["results"]
    demo.call("DELETE", f"/models/{model}")
    assert (result["reasons"][0]["kind"], result["because"]) == ("feature", [])
