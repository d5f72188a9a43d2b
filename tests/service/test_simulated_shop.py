"""Simulated shoppers with known tastes, through the running service. These say nothing about real shoppers."""

from collections import Counter

import numpy as np
import pytest

from data.shoppers import Shoppers, invent_tastes
from tests.support.servers import eventually

ITEMS = 60


def open_shop(data, tastes):
    """Every shopper has clicked a few of the first items before, by their taste."""
    known = tastes[:, :ITEMS]
    clicks = np.argwhere(np.random.default_rng(1).random(known.shape) < 4 * known)
    data.load("items", "item_id\n" + "\n".join(map(str, range(ITEMS))))
    data.load("events", "user_id,item_id\n" + "\n".join(f"{user},{item}" for user, item in clicks), event_type="click")
    data.train()
    return Shoppers(tastes, seed=2, conversion=0.3)


def visit(data, shoppers, users, **options):
    """Each user gets a list and responds. Clicks name their list, and purchases do not. An item costs its number."""
    lists = data.call("POST", "/recommendations/bulk", {"users": list(users), **options})["results"]
    items = np.array([[int(result["id"]) for result in each["results"]] for each in lists])
    response, events = shoppers.respond(list(users), items), []
    for row, place in np.argwhere(response.clicked).tolist():
        about = {"user": lists[row]["user"], "item": int(items[row, place])}
        events.append(about | {"type": "click", "list_id": lists[row]["list_id"]})
        if response.bought[row, place]:
            events.append(about | {"type": "purchase", "value": 2, "price": about["item"]})
    data.events(*events)
    return lists, items, response


def test_auto_beats_popular_and_the_report_has_the_simulators_own_totals(data):
    shoppers = open_shop(data, invent_tastes(1000, ITEMS, seed=0))
    data.call("PUT", "/scenarios/row", {"n": 5, "include_seen": True})
    variants = {"popular": {"model": "popular"}, "auto": {"model": "auto"}}
    data.call("PUT", "/experiments/trial", {"scenario": "row", "variants": variants, "goal": "clicks"})
    visits = [visit(data, shoppers, range(1000), scenario="row") for _ in range(5)]
    variant = np.array([each["variant"] for lists, _, _ in visits for each in lists])
    clicked, bought = (np.concatenate([response[k] for _, _, response in visits]) for k in range(2))
    revenue = 2 * bought * np.concatenate([items for _, items, _ in visits])

    def totals(rows=slice(None), places=slice(None)):
        own = clicked[rows, places]
        return {
            "lists": len(own),
            "clicks": own.sum(),
            "click_rate": pytest.approx(own.any(axis=1).mean()),
            "purchases": bought[rows, places].sum(),
            "revenue": revenue[rows, places].sum(),
        }

    assert data.get("/reports")["total"] == totals() | {"all_revenue": revenue.sum(), "revenue_share": 1}
    assert {row.pop("id"): row for row in data.results("/reports", by="model")} == {
        name: totals(variant == name) for name in variants
    }
    assert data.results("/reports", by="position") == [{"id": str(k + 1), **totals(places=[k])} for k in range(5)]
    trial = data.get("/experiments/trial")
    assert trial["winner"] == "auto" and trial["results"][1]["lift"]["low"] > 0 and "warning" not in trial
    assert [result["value"] for result in trial["results"]] == pytest.approx(
        [5 * clicked[variant == name].sum(axis=1).mean() for name in variants]
    )


def test_exploration_finds_a_good_new_item_with_no_attributes_and_drops_a_bad_one(data):
    users, good, bad = 3000, ITEMS, ITEMS + 1
    tastes = np.column_stack([invent_tastes(users, ITEMS, seed=0), np.full(users, 0.5), np.zeros(users)])
    shoppers = open_shop(data, tastes)
    for item in (good, bad):
        data.call("PUT", f"/items/{item}", {})
    groups = iter(np.arange(users).reshape(-1, 100).tolist())

    def shown(explore):
        """How many of a hundred shoppers, who have not come yet, get each item."""
        _, items, _ = visit(data, shoppers, next(groups), n=10, explore=explore)
        data.get("/reports")
        return Counter(items.ravel().tolist())

    assert not shown(0).keys() & {good, bad}
    first = shown(0.2)
    assert min(first[good], first[bad]) > 10
    # What the log has learned reaches lists within a second or so.
    eventually(lambda: not shown(0.2)[bad], pause=0.2)
    later = shown(0.2) + shown(0.2)
    assert later[good] > 150 and later[bad] <= 4
