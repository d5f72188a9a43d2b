"""Experiments on a scenario, through the running service."""

from collections import Counter

import pytest

from tests.support.shops import CATALOG

VARIANTS = {"control": {"pin": ["tea"]}, "other": {"pin": ["fan"]}}


@pytest.fixture
def shop(data):
    data.load("items", CATALOG)
    data.call("PUT", "/scenarios/row", {"n": 1, "fields": ["price"]})
    return data


def start(data, **more):
    return data.call("PUT", "/experiments/trial", {"scenario": "row", "variants": VARIANTS, "goal": "clicks", **more})


def visit(data, count, **options):
    body = {"users": [f"u{k}" for k in range(count)], "scenario": "row", **options}
    return data.call("POST", "/recommendations/bulk", body)["results"]


def test_a_user_stays_in_one_variant_whatever_the_route(shop):
    assert start(shop, shares={"other": 1, "control": 3})["winner"] is None
    lists = visit(shop, 400)
    assert 70 < Counter(each["variant"] for each in lists)["other"] < 130
    for each in lists[:10]:
        alone = shop.get(f"/users/{each['user']}/recommendations", scenario="row")
        [row] = shop.call("POST", "/pages", {"user": each["user"], "rows": [{"scenario": "row"}]})["rows"]
        assert alone["variant"] == row["variant"] == each["variant"] and alone["results"] == each["results"]
        assert [alone["results"][0]["id"]] == VARIANTS[each["variant"]]["pin"]
    assert "variant" not in shop.get("/users/u1/recommendations")
    assert shop.get("/recommendations", scenario="row")["variant"] == "control"
    assert sum(result["users"] for result in shop.get("/experiments/trial")["results"]) == 400


def test_the_goal_counts_all_that_a_user_does_after_joining_and_the_winner_can_be_kept(shop):
    shop.events(*({"user": f"u{k}", "item": "milk", "type": "click"} for k in range(300)))
    start(shop)
    lists = visit(shop, 300)
    # The milk was in no list.
    clickers = [each for k, each in enumerate(lists) if k % (2 if each["variant"] == "other" else 10) == 0]
    shop.events(*({"user": each["user"], "item": "milk", "type": "click"} for each in clickers))
    read = shop.get("/experiments/trial")
    users, clicks = (Counter(each["variant"] for each in some) for some in (lists, clickers))
    assert {r["id"]: (r["users"], r["value"]) for r in read["results"]} == {
        name: (users[name], pytest.approx(clicks[name] / users[name])) for name in VARIANTS
    }
    assert read["winner"] == "other" and read["results"][1]["lift"]["low"] > 0 and "other" in read["summary"]
    finished = shop.call("POST", "/experiments/trial/finish", {"keep": "other"})
    assert (finished["state"], finished["kept"], finished["results"]) == (
        "finished",
        "other",
        shop.get("/experiments/trial")["results"],
    )
    assert shop.get("/scenarios/row")["options"] == {"n": 1, "fields": ["price"], "pin": ["fan"]}
    assert {(each.get("variant"), each["results"][0]["id"]) for each in visit(shop, 20)} == {(None, "fan")}


def test_a_guest_who_logs_in_keeps_their_variant_and_their_purchase_counts_for_it(shop):
    start(shop, goal="revenue")
    expected = Counter()
    for k, each in enumerate(visit(shop, 12)):
        shop.call("POST", f"/users/member{k}/merge", {"guest": each["user"]})
        assert shop.get(f"/users/member{k}/recommendations", scenario="row")["variant"] == each["variant"]
        shop.events({"user": f"member{k}", "item": "milk", "type": "purchase", "price": k})
        expected[each["variant"]] += k
    results = shop.get("/experiments/trial")["results"]
    assert {r["id"]: round(r["users"] * r["value"]) for r in results} == {name: expected[name] for name in VARIANTS}
    assert sum(result["users"] for result in results) == 12


def test_interleaving_mixes_both_variants_and_credits_each_its_own_items(shop):
    variants = {
        "control": {"pin": ["tea", "milk", "teapot", "teacup"]},
        "other": {"pin": ["fan", "battery", "trowel", "gloves"]},
    }
    start(shop, variants=variants, design="interleave")
    lists = visit(shop, 80, n=4)
    for each in lists:
        assert Counter(result["variant"] for result in each["results"]) == {"control": 2, "other": 2}
        assert all(result["id"] in variants[result["variant"]]["pin"] for result in each["results"])
    assert {each["results"][0]["id"] for each in lists} == {"tea", "fan"}
    shop.events(
        *({"user": each["user"], "item": "fan" if k % 8 else "tea", "type": "click"} for k, each in enumerate(lists))
    )
    read = shop.get("/experiments/trial")
    assert (read["winner"], [result["value"] for result in read["results"]]) == ("other", [1 / 8, 7 / 8])


def test_an_experiment_is_checked_and_guards_what_it_uses(shop):
    def refused(status, **body):
        return shop.refusal(status, "PUT", "/experiments/second", {"scenario": "row", "variants": VARIANTS, **body})

    assert "no scenario" in refused(404, scenario="nope")
    assert "In the variant 'b'" in refused(422, variants={"a": {}, "b": {"filter": "colour = 1"}})
    assert "not trained" in refused(409, variants={"a": {}, "b": {"model": "svd"}})
    assert "names of the variants" in refused(422, shares={"a": 1, "b": 1})
    started = start(shop)["started_at"]
    assert start(shop)["started_at"] == started and "'trial' is running" in refused(409)
    shop.refusal(409, "DELETE", "/scenarios/row")
    shop.refusal(422, "POST", "/experiments/trial/finish", {"keep": "nope"})
    assert [each["name"] for each in shop.results("/experiments")] == ["trial"]
    shop.call("DELETE", "/experiments/trial")
    shop.refusal(404, "GET", "/experiments/trial")
    assert "variant" not in visit(shop, 1)[0]


def test_a_variant_that_no_longer_fits_its_scenario_is_not_kept(shop):
    start(shop, variants={"control": {}, "again": {"only_seen": True}})
    shop.call("POST", "/experiments/trial/finish", {})
    shop.call("PUT", "/scenarios/row", {"based_on": "item"})
    assert "In the variant 'again'" in shop.refusal(422, "POST", "/experiments/trial/finish", {"keep": "again"})
    assert shop.get("/scenarios/row")["options"] == {"based_on": "item"}


def test_a_scenario_cannot_be_changed_so_that_a_running_variant_would_fail(shop):
    start(shop, variants={"control": {}, "again": {"only_seen": True}})
    before, changed = shop.get("/scenarios/row"), {"based_on": "item"}
    assert "The variant 'again'" in shop.refusal(409, "PUT", "/scenarios/row", changed)
    assert "The variant 'again'" in shop.refusal(409, "PUT", "/config", {"scenarios": {"row": changed}})
    assert shop.get("/scenarios/row") == before
