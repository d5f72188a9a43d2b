"""What a shop or a feed needs from its lists."""

import random
from collections import Counter

import pytest

from tests.support.client import ROMANCE, SPACE, explained, without_list_ids


def listed(data, **body):
    return data.call("POST", "/recommendations", body)["results"]


def pages(ask):
    found, cursor = [], {}
    while True:
        reply = ask(**cursor)
        found += [result["id"] for result in reply["results"]]
        if "next_cursor" not in reply:
            return found
        cursor = {"cursor": reply["next_cursor"]}


@pytest.mark.parametrize("seed", range(2))
def test_under_random_writes_no_list_has_an_ineligible_or_repeated_item_or_is_short(films, seed):
    chance, names = random.Random(seed), [*SPACE, *ROMANCE, *(f"new{k}" for k in range(6))]
    films.events(
        *(
            {"user": f"s{k}", "item": item, "type": "purchase", "order": "o"}
            for k in range(3)
            for item in SPACE[k : k + 2]
        )
    )
    for algorithm in ("ease", "als", "biased-mf", "sequence", "together"):
        films.model(algorithm, algorithm)
    films.call("PUT", "/models/given/factors", {"items": {item: [k, 1] for k, item in enumerate(SPACE)}}, wait=True)
    films.call("PUT", "", {"filter": "year != 1973"})
    models = [model["name"] for model in films.results("/models") if model["name"] not in ("rising", "newest")]
    years, gone = {item: 1970 + k % 4 for k, item in enumerate(SPACE + ROMANCE)}, {}
    for step in range(30):
        item, user, roll = chance.choice(names), chance.choice(["s0", "r1", "newcomer"]), chance.random()
        if roll < 0.3:
            films.rate(user, item, chance.randint(1, 5))
            years.setdefault(item, None)
        elif roll < 0.9 or item not in years:
            years[item], gone[item] = chance.randint(1970, 1975), roll > 0.7
            state = {"hidden": 0.7 < roll < 0.8, "expires_at": 1000 if roll >= 0.8 else None}
            films.call("PUT", f"/items/{item}", {"attributes": {"year": years[item], "genres": ["SciFi"]}, **state})
        else:
            films.call("DELETE", f"/items/{item}")
            gone[item] = True
        if step == 15:
            films.train()
        reply = films.send("GET", f"/users/{user}/history")
        seen = {row["item"] for row in reply.json().get("results", [])}
        options = {
            "n": chance.randint(1, 8),
            "exclude": chance.sample(names, 2),
            "pin": chance.sample(names, 1),
            "diversity": chance.choice([0, 0.6]),
            "filter": "NOT year < 1971",
        }
        allowed = {name for name, year in years.items() if not gone.get(name) and year not in (1970, 1973)} - set(
            options["exclude"]
        )
        for model in models:
            ids = films.top(user, model=model, **options)
            assert (len(set(ids)), set(ids) - (allowed - seen)) == (min(options["n"], len(allowed - seen)), set()), (
                model
            )
            assert len(ids) == len(set(ids))
        if not gone.get("empire"):
            assert set(films.ids("/items/empire/neighbors", **options)) <= allowed - {"empire"}


def test_boosts_and_pins_move_items_and_show_in_the_reasons(films):
    boosts = [{"filter": 'id = "casablanca"', "add": 100}, {"filter": "year = 1972", "factor": 2}]
    results = listed(
        films, user="s0", model="content", boosts=boosts, pin=["titanic", "star-wars", "unknown"], explain=True
    )
    assert [(result["id"], result["source"]) for result in results[:3]] == [
        ("titanic", "pinned"),
        ("casablanca", "content"),
        ("jedi", "content"),
    ]
    boosted = [
        {r["id"]: r["contribution"] for r in result["reasons"] if r["kind"] == "boost"} for result in results[:3]
    ]
    assert (list(boosted[0]), boosted[1]['id = "casablanca"']) == (["pinned"], 100)
    assert boosted[2] == {"year = 1972": pytest.approx(results[2]["score"] / 2)}
    for result in results:
        assert explained(result) == pytest.approx(result["score"])


def test_diversity_and_caps_vary_a_list(demo):
    def genres(**options):
        results = demo.results("/users/u1/recommendations", fields="genres", **options)
        scores = [result["score"] for result in results if result["source"] == "auto"]
        assert (len(results), scores) == (10, sorted(scores, reverse=True))
        return Counter(genre for result in results for genre in result["attributes"]["genres"])

    assert genres()["Sci-Fi"] > genres(diversity=0.9)["Sci-Fi"]
    assert max(genres(max_per="genres:2").values()) == 2
    directors = [
        r["attributes"]["director"]
        for r in demo.results("/items/star-wars/neighbors", fields="director", max_per="director:1")
    ]
    assert len(set(directors)) == 10


def test_pages_never_repeat_whatever_happens_between_them(films):
    def ask(**cursor):
        reply = films.get("/users/guest/recommendations", n=3, include_seen=True, **cursor)
        films.rate("guest", reply["results"][0]["id"], 1)
        films.train()
        return reply

    assert sorted(pages(ask)) == sorted(SPACE + ROMANCE)
    similar = pages(lambda **cursor: films.get("/items/jedi/neighbors", n=2, measure="jaccard", **cursor))
    assert similar == films.ids("/items/jedi/neighbors", measure="jaccard")
    assert "cursor" in films.refusal(422, "GET", "/users/s0/recommendations", cursor="nonsense!")


def test_a_scenario_is_a_name_for_options_and_its_filter_cannot_be_undone(films):
    assert "'year'" in films.refusal(422, "PUT", "/scenarios/home", {"filter": "yaer > 1"})
    options = {"n": 2, "filter": "year >= 1972", "model": "user-knn", "boosts": [{"filter": 'id = "alien"', "add": 9}]}
    films.call("PUT", "/scenarios/home", options)
    assert films.results("/scenarios") == [{"name": "home", "options": options}]
    assert films.results("/users/r0/recommendations", scenario="home") == listed(films, user="r0", **options)
    assert set(films.top("nobody", scenario="home", n=9, filter='genres = "SciFi"')) == {"jedi", "alien"}
    films.refusal(422, "GET", "/users/r0/recommendations", scenario="home", filter="year > 0) OR (year > 0")
    assert films.ids("/items/empire/neighbors", scenario="home") == ["alien", "jedi"]
    films.call("DELETE", "/scenarios/home")
    assert films.results("/scenarios") == []
    films.refusal(404, "GET", "/users/r0/recommendations", scenario="hom")


def test_items_repeat_and_expire_by_the_datasets_settings(data):
    data.call("PUT", "", {"event_types": {"purchase": {"repeat_after": "7d"}}, "item_lifetime": "2d"})
    data.events(
        {"user": "a", "item": "milk", "type": "purchase", "time": "2020-01-01"},
        {"user": "a", "item": "tea", "type": "purchase"},
    )
    data.events({"user": "a", "item": "milk", "type": "view", "time": "2019-12-31"})
    data.call("PUT", "/items/old", {"available_from": "2020-01-01"})
    assert data.top("a") == ["milk"]
    assert data.send("GET", "/exports/items").text.count("Z\n") == 3
    assert "duration" in data.refusal(422, "PUT", "", {"item_lifetime": "soon"})
    assert "'price'" in data.refusal(422, "PUT", "", {"filter": "price > 0"})


def test_a_cart_gets_what_shares_orders_with_it_not_just_customers(data):
    orders = [("tea", "cup"), ("pen", "ink"), ("soap", "towel")]
    lines = [f"u{k},{item},{k}-{number}" for k in range(8) for number, order in enumerate(orders) for item in order]
    data.load("events", "\n".join(["user,item,order", *lines]), event_type="purchase")
    data.model("together", "together")
    for model in ("auto", "together"):
        assert [listed(data.train(), model=model, history=[{"item": first}])[0]["id"] for first, _ in orders] == [
            "cup",
            "ink",
            "towel",
        ]


def test_the_other_direction_and_many_lists_at_once(films):
    assert sorted(films.ids("/items/jedi/audience", n=2)) == ["s0", "s4"]
    films.call("PUT", "/items/dune", {"attributes": {"genres": ["SciFi"]}})
    assert {user[0] for user in films.ids("/items/dune/audience")} == {"s"}
    bulk = films.call("POST", "/recommendations/bulk", {"users": ["r1", "nobody"], "n": 2})["results"]
    alone = [{"user": user, **films.get(f"/users/{user}/recommendations", n=2)} for user in ("r1", "nobody")]
    assert without_list_ids(bulk) == without_list_ids(alone)


def test_on_dated_events_popularity_decays(data):
    data.events(*({"user": f"u{k}", "item": "old", "type": "purchase", "time": "2024-01-01"} for k in range(30)))
    data.events(*({"user": f"u{k}", "item": "new", "type": "purchase", "time": "2024-03-01"} for k in range(5)))
    assert data.top("nobody") == ["new", "old"]


def test_one_new_row_does_not_outrank_the_bestseller_of_an_old_import(data):
    data.events(
        *({"user": f"u{k}", "item": "hit", "type": "purchase", "time": f"2023-11-{k + 1:02}"} for k in range(30))
    )
    data.events({"user": "v", "item": "dud", "type": "purchase"})
    assert data.top("nobody") == ["hit", "dud"]


def test_new_items_in_a_history_count_beside_old_ones(films):
    for k in range(3):
        films.call("PUT", f"/items/new{k}", {"attributes": {"genres": ["Romance", "Drama"]}})
    history = [{"item": "jedi", "type": "view"}, *({"item": f"new{k}"} for k in range(3))]
    results = listed(films, history=history, explain=True)
    assert results[0]["id"] in ROMANCE
    assert {result["id"] for result in results[:5]} == {*ROMANCE, "empire"}
    for result in results:
        assert explained(result) == pytest.approx(result["score"], abs=0.05)


def test_content_steps_in_where_no_neighbor_by_history_is_eligible(films):
    films.call("PUT", "/items/dune", {"attributes": {"genres": ["SciFi"]}})
    assert films.ids("/items/jedi/neighbors", filter="year IS MISSING") == ["dune"]


def test_what_stored_filters_and_scenarios_rely_on_cannot_be_pulled_away(films):
    films.call(
        "PUT", "/scenarios/s", {"model": films.model("mine", "ease"), "boosts": [{"filter": "year > 1971", "add": 1}]}
    )
    assert "scenario 's'" in films.refusal(422, "PUT", "", {"item_attributes": {"year": "category"}})
    assert "scenario 's'" in films.refusal(409, "DELETE", "/models/mine")


def test_pins_outrank_caps(films):
    assert films.top("nobody", pin=["jedi", "alien", "jedi"], max_per="genres:1", n=3)[:2] == ["jedi", "alien"]
