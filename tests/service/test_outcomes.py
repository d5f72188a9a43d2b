"""The list log: attribution, reports, impressions, and what logins and erasures do to them."""

import csv
import io
import sqlite3
import time
from contextlib import closing
from importlib import resources

import pytest

from app.store.log import crediting
from app.values import iso, now
from tests.support.client import Dataset
from tests.support.servers import bearer, eventually, running
from tests.support.shops import CATALOG, open_shop


@pytest.fixture
def shop(data):
    data.load("items", CATALOG)
    return data


def serve(data, user, *items, **options):
    """A list of just these items, in this order."""
    body = {"user": user, "pin": list(items), "n": len(items), **options}
    return data.call("POST", "/recommendations", body)["list_id"]


def did(user, type_, item, **more):
    return {"user": user, "type": type_, "item": item, **more}


def report(data, by="scenario", **query):
    rows = data.results("/reports", by=by, **query)
    return {row["id"]: (row["lists"], row["clicks"], row["purchases"], row["revenue"]) for row in rows}


def exported(data, kind="lists", **query):
    return list(csv.DictReader(io.StringIO(data.send("GET", f"/exports/{kind}", **query).raise_for_status().text)))


def test_an_event_goes_to_the_list_that_it_names_or_else_to_the_latest_that_showed_its_item(shop):
    first = serve(shop, "ann", "tea", "milk", scenario="home")
    serve(shop, "ann", "milk", "tea", scenario="trending")
    serve(shop, "ann", "fan", scenario="new")
    serve(shop, "bob", "teapot")
    shop.events(
        did("ann", "click", "tea", list_id=first),
        did("ann", "click", "milk", list_id=first),
        did("ann", "purchase", "tea", value=2, price=4),
        did("ann", "purchase", "teapot", price=24),
        did("ann", "dislike", "fan"),
    )
    assert report(shop) == {"home": (1, 2, 0, 0), "trending": (1, 0, 1, 8), "new": (1, 0, 0, 0), "(none)": (1, 0, 0, 0)}
    assert report(shop, "position") == {"1": (4, 1, 0, 0), "2": (2, 1, 1, 8)}
    assert report(shop, "source") == {"pinned": (4, 2, 1, 8)}
    assert report(shop, "model") == {"auto": (2, 2, 0, 0), "rising": (1, 0, 1, 8), "newest": (1, 0, 0, 0)}
    assert report(shop, "day").keys() <= {iso(now() - ago)[:10] for ago in (0, 60_000_000)}
    total = shop.get("/reports")["total"]
    assert (total["click_rate"], total["all_revenue"], total["revenue_share"]) == (0.25, 32, 0.25)
    assert shop.send("GET", "/reports", by="source", format="csv").text.split() == [
        "id,lists,clicks,click_rate,purchases,revenue",
        "pinned,4,2,0.25,1,8.0",
    ]


def test_a_period_holds_the_lists_of_that_time_with_all_that_came_of_them(shop):
    early, between, _ = serve(shop, "ann", "tea"), time.time(), serve(shop, "ann", "milk")
    shop.events(did("ann", "click", "tea", list_id=early))
    assert (report(shop, until=between), report(shop, since=between)) == (
        {"(none)": (1, 1, 0, 0)},
        {"(none)": (1, 0, 0, 0)},
    )
    assert report(shop, since=between - 9000, until=between + 9000) == {"(none)": (2, 1, 0, 0)}
    assert "Swap" in shop.refusal(422, "GET", "/reports", since=between, until=between - 1)


def test_a_nightly_export_is_enough_and_counts_once_and_refunds_come_off(shop):
    list_id = serve(shop, "ann", "tea", "teapot", scenario="home")
    shop.events(did("ann", "purchase", "tea", order="A", value=3, list_id=list_id))
    # The export gives times to the minute, so they seem to be before the list.
    minute = iso(now())[:16]
    orders = f"order,customer,item,quantity,unit price,date\nA,ann,tea,3,4.00,{minute}\nA,ann,teapot,1,18,{minute}\n"
    for _ in range(2):
        shop.load("events", orders, event_type="purchase")
        assert report(shop) == {"home": (1, 0, 2, 30)}
    shop.events(did("ann", "refund", "tea", order="A"), did("ann", "remove_from_cart", "teapot", price=18))
    assert report(shop) == {"home": (1, 0, 2, 26)}
    shop.events(did("ann", "return", "teapot", order="C7", value=5, price=18))
    assert report(shop) == {"home": (1, 0, 2, 8)}
    shop.call("DELETE", "/events", order="A")
    assert report(shop) == {"home": (1, 0, 0, 0)}


def test_only_lists_within_the_window_and_before_the_event_are_credited(shop):
    shop.call("PUT", "", {"attribution_window": "1h"})
    before = time.time()
    serve(shop, "ann", "tea", "milk", "fan")
    shop.events(
        *(did("ann", "click", item, time=before + late) for item, late in [("tea", 0), ("milk", 3000), ("fan", 4000)])
    )
    assert report(shop, "position") == {"1": (1, 0, 0, 0), "2": (1, 1, 0, 0), "3": (1, 0, 0, 0)}


def test_a_step_towards_a_purchase_does_not_count_its_revenue_twice(shop):
    serve(shop, "ann", "tea")
    shop.events(did("ann", "add_to_cart", "tea", price=4), did("ann", "purchase", "tea", price=4))
    assert report(shop) == {"(none)": (1, 1, 1, 4)}


def test_any_variant_of_a_listed_product_is_credited(data):
    data.load("items", "item_id,style\nsmall,shirt\nlarge,shirt\nboots,boots\n")
    data.call("PUT", "", {"product_attribute": "style"})
    serve(data, "ann", "small")
    data.events(did("ann", "purchase", "large", price=9))
    assert report(data) == {"(none)": (1, 0, 1, 9)}


@pytest.mark.parametrize("has_events", [False, True])
def test_a_guests_lists_follow_them_at_login(shop, has_events):
    serve(shop, "guest", "tea")
    shop.events(*[did("guest", "click", "tea")] * has_events)
    shop.call("POST", "/users/ann/merge", {"guest": "guest"})
    shop.events(did("ann", "purchase", "tea", price=4))
    assert report(shop) == {"(none)": (1, has_events, 1, 4)}
    assert [row["user_id"] for row in exported(shop)] == ["ann"]


def test_a_token_reports_on_its_own_lists_only(shop):
    shop.call("PUT", "", {"public_attributes": []})
    headers = bearer(shop.call("POST", "/tokens", {"user": "eve", "event_types": ["click"]})["token"])
    others = serve(shop, "ann", "tea", scenario="home")
    own = shop.client.post(f"{shop.base}/recommendations", json={"pin": ["milk"], "n": 1}, headers=headers).json()[
        "list_id"
    ]
    clicks = [
        did("eve", "click", "tea", list_id=others),
        did("eve", "click", "milk", list_id=own),
        did("eve", "click", "fan", list_id=own),
    ]
    shop.client.post(f"{shop.base}/events", json=clicks, headers=headers).raise_for_status()
    assert report(shop) == {"home": (1, 0, 0, 0), "(none)": (1, 1, 0, 0)}
    assert shop.client.get(f"{shop.base}/reports", headers=headers).status_code == 403


def test_every_kind_of_list_is_logged_with_its_places(data):
    open_shop(data).train()
    first = data.get("/users/c0/recommendations", n=2)
    replies = [
        first,
        data.get("/users/c0/recommendations", n=2, cursor=first["next_cursor"]),
        data.get("/items/teapot/neighbors"),
        *data.call("POST", "/pages", {"user": "c1", "rows": [{"scenario": "home"}, {"filter": "price < 0"}]})["rows"],
        *data.call("POST", "/recommendations/bulk", {"users": ["c2", "c3"]})["results"],
    ]
    rows = exported(data)
    for reply in replies:
        own = [row for row in rows if row["list_id"] == reply["list_id"]]
        assert [row["item_id"] for row in own] == ([result["id"] for result in reply["results"]] or [""])
        assert {row["model"] for row in own} == {reply["model"]} and int(own[0]["model_version"]) > 0
    assert [(row["position"], row["propensity"], row["user_id"]) for row in rows[:4]] == [
        (k, "1.0", "c0") for k in "1234"
    ]
    assert f'likewise_recent_lists{{dataset="{data.name}",scenario="home"}} 1.0' in data.client.get("/metrics").text


def test_reported_impressions_tire_an_item_and_make_no_model_stale(data):
    open_shop(data).train()
    before, counts = data.top("c0", n=3), data.get()["counts"]
    assert all(data.top("c0", n=3) == before for _ in range(12))
    for _ in range(10):
        data.events(did("c0", "impression", before[0], id="one view"))
    assert data.top("c0", n=3) == before
    assert data.events(*[did("c0", "impression", before[0])] * 10) == {"stored": 10}
    assert data.top("c0", n=3)[0] != before[0] and data.top("c4", n=3) == before
    assert (data.get("/models/auto")["state"], data.get()["counts"]) == ("ready", counts)
    assert len(exported(data, "impressions")) == 11
    data.events(*(did("c4", "impression", before[0], time=time.time() - 60 * 86_400 - k) for k in range(10)))
    assert data.top("c4", n=3) == before


@pytest.mark.parametrize("has_events", [False, True])
def test_an_erased_user_leaves_the_log(tmp_path, has_events):
    with running(home=tmp_path, auto_train=False) as client:
        shop = open_shop(Dataset(client, "shop"))
        for user in ("secret-visitor", "ann"):
            serve(shop, user, "tea")
            shop.events(did(user, "impression", "tea"), *[did(user, "click", "tea")] * has_events)
        serve(shop, "secret-visitor", "milk")
        shop.call("DELETE", "/users/secret-visitor")
        assert report(shop) == {"(none)": (1, has_events, 0, 0)}
        assert {row["user_id"] for kind in ("lists", "impressions") for row in exported(shop, kind)} == {"ann"}
        assert not any(b"secret-visitor" in file.read_bytes() for file in tmp_path.glob("likewise-log.db*"))
        shop.call("DELETE", "")
        assert report(open_shop(shop)) == {}


def test_the_log_keeps_to_its_size_and_credits_and_counts_outlast_their_lists(tmp_path):
    with running(home=tmp_path, auto_train=False, list_log_rows=5) as client:
        shop = Dataset(client, "shop")
        shop.load("items", CATALOG)
        serve(shop, "ann", "tea")
        shop.events(did("ann", "purchase", "tea", value=2, price=4))
        assert report(shop) == {"(none)": (1, 0, 1, 8)}
        for _ in range(9):
            serve(shop, "bob", "milk")
        eventually(lambda: [row["user_id"] for row in exported(shop)] == ["bob"] * 5)
        shop.events(did("ann", "refund", "tea"))
        assert report(shop) == {"(none)": (10, 0, 1, 4)}
    with running(home=tmp_path, auto_train=False, list_log_days=1e-9) as client:
        eventually(lambda: exported(Dataset(client, "shop")) == [])


def test_the_log_survives_a_restart_and_is_in_a_backup(likewise, tmp_path):
    with running(home=likewise.home, auto_train=False) as client:
        shop = Dataset(client, "shop")
        shop.load("items", CATALOG)
        list_id = serve(shop, "ann", "tea")
    likewise.run("backup", tmp_path / "backup.tar")
    likewise.run("restore", tmp_path / "backup.tar", "--home", tmp_path / "restored", database_url="")
    for place in ({"home": likewise.home}, {"home": tmp_path / "restored", "database_url": None}):
        with running(**place, auto_train=False) as client:
            Dataset(client, "shop").events(did("ann", "click", "tea", list_id=list_id))
            assert report(Dataset(client, "shop")) == {"(none)": (1, 1, 0, 0)}


@pytest.mark.sqlite
def test_a_log_that_takes_nothing_fails_no_list_and_catches_up(tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        shop = Dataset(client, "shop")
        shop.load("items", CATALOG)
        assert report(shop) == {}
        with closing(sqlite3.connect(tmp_path / "likewise-log.db", isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            for k in range(20):
                shop.events(did(f"u{k}", "click", "tea", list_id=serve(shop, f"u{k}", "tea")))
        assert report(shop) == {"(none)": (20, 20, 0, 0)}


def test_an_event_from_just_before_a_login_is_credited_to_the_guests_list(shop):
    serve(shop, "guest", "tea")
    shop.events(did("ann", "purchase", "tea", price=4))
    assert report(shop) == {"(none)": (1, 0, 0, 0)}
    shop.call("POST", "/users/ann/merge", {"guest": "guest"})
    assert report(shop) == {"(none)": (1, 0, 1, 4)}


def test_a_large_write_and_its_deletion_are_credited_a_batch_at_a_time(shop, monkeypatch):
    monkeypatch.setattr(crediting, "USERS_AT_ONCE", 7)
    users = [f"u{k}" for k in range(30)]
    shop.call("POST", "/recommendations/bulk", {"users": users, "pin": ["tea"], "n": 1})
    shop.events(*(did(user, "purchase", "tea", price=2) for user in users))
    assert report(shop) == {"(none)": (30, 0, 30, 60)}
    shop.call("DELETE", "/events", item="tea")
    assert report(shop) == {"(none)": (30, 0, 0, 0)}


def test_only_a_bots_latest_lists_are_searched_but_any_can_be_named(shop, monkeypatch):
    monkeypatch.setattr(crediting, "LISTS_SEARCHED", 2)
    first, *_ = (serve(shop, "bot", item, scenario="home") for item in ("fan", "tea", "milk", "teapot"))
    serve(shop, "ann", "tea", scenario="new")
    clicks = [did("bot", "click", "fan", list_id=first), did("bot", "click", "tea"), did("bot", "click", "milk")]
    shop.events(*clicks, did("ann", "click", "tea"))
    assert report(shop) == {"home": (4, 2, 0, 0), "new": (1, 1, 0, 0)}


def test_a_new_click_is_credited_without_the_earlier_ones_being_read_again(shop, monkeypatch):
    serve(shop, "bot", "tea")
    start = now() // 1_000_000 + 0.5
    shop.events(*(did("bot", "click", "tea", time=start + 1 + k) for k in range(20)))
    shop.events(did("bot", "purchase", "tea", value=2, price=4, time=start + 40))
    assert report(shop) == {"(none)": (1, 20, 1, 8)}
    read, credit = [], crediting.credit
    monkeypatch.setattr(crediting, "credit", lambda events, *rest: read.append(len(events)) or credit(events, *rest))
    for _ in range(2):
        shop.events(did("bot", "click", "tea", time=start + 30))
        assert report(shop) == {"(none)": (1, 21, 1, 8)}
    assert set(read) == {1}
    shop.events(did("bot", "refund", "tea", time=start + 50))
    assert report(shop) == {"(none)": (1, 21, 1, 4)}


def test_deleting_events_deletes_impressions_and_their_fatigue(data):
    open_shop(data)
    before = data.top("c0")
    data.events(*(did(user, "impression", before[0]) for user in ("c0", "c4") for _ in range(10)))
    data.events(did("c1", "impression", "tea", order="page 7"), did("c1", "impression", "tea", time=time.time() - 900))
    assert data.top("c0") != before and data.top("c4") != before
    assert data.call("DELETE", "/events", type="click") == {"deleted": 0}
    assert data.call("DELETE", "/events", order="page 7") == {"deleted": 1}
    assert data.call("DELETE", "/events", type="impression", until=time.time() - 600) == {"deleted": 1}
    assert data.call("DELETE", "/events", user="c0", item=before[0]) == {"deleted": 10}
    assert data.top("c0") == before != data.top("c4")
    assert data.call("DELETE", "/events", type="impression") == {"deleted": 10}
    assert (data.top("c4"), exported(data, "impressions")) == (before, [])


@pytest.mark.sqlite
def test_a_damaged_log_is_named_and_stops_no_list_write_or_backup(likewise, tmp_path):
    likewise.home.mkdir()
    (file := likewise.home / "likewise-log.db").write_bytes(b"not a database" * 1000)
    with running(home=likewise.home, auto_train=False) as client:
        shop = open_shop(Dataset(client, "shop"))
        shop.events(did("ann", "click", "tea", list_id=serve(shop, "ann", "tea")), did("ann", "impression", "tea"))
        assert "likewise-log.db, is damaged" in shop.refusal(503, "GET", "/reports")
        assert client.get("/metrics").is_success
    assert "no list log" in likewise.run("backup", tmp_path / "backup.tar")
    assert "shop" in likewise.run("restore", tmp_path / "backup.tar", "--home", tmp_path / "restored", database_url="")
    file.unlink()
    with running(home=likewise.home, auto_train=False) as client:
        serve(shop := Dataset(client, "shop"), "bob", "tea")
        assert report(shop) == {"(none)": (1, 0, 0, 0)}


def test_the_demo_has_its_recorded_shoppers_and_a_finished_experiment(data):
    data.call("POST", "/demo", wait=True)
    with (resources.files("app.data") / "traffic.csv").open() as file:
        rows = list(csv.DictReader(file))
    clicks, prices = ([cell for row in rows for cell in row[name].split()] for name in ("clicked", "prices"))
    expected = (len(rows), len(clicks), len(prices), pytest.approx(sum(map(float, prices))))
    assert tuple(map(sum, zip(*report(data).values(), strict=True))) == expected
    assert "simulated" in data.get("/reports")["note"] and len(report(data, "day")) >= 14
    [name] = [each["name"] for each in data.results("/experiments")]
    trial = data.get(f"/experiments/{name}")
    assert "simulated" in name and (trial["state"], trial["winner"]) == ("finished", "personal")
    # A newcomer's own calls add to it.
    start = time.time()
    data.events(did("u1", "view", "jaws", list_id=serve(data, "u1", "jaws")))
    assert report(data)["(none)"] == (1, 1, 0, 0) and data.get("/reports")["total"]["clicks"] == len(clicks) + 1
    assert "note" not in data.get("/reports", since=start)


def test_a_preview_of_any_kind_is_not_logged(data):
    data.with_films().call("PUT", "/experiments/x", {"scenario": "home", "variants": {"a": {}, "b": {"n": 1}}})
    asked = {"scenario": "home", "preview": True}
    previews = [
        data.get("/users/s0/recommendations", **asked),
        data.get("/items/jedi/neighbors", measure="cosine", preview=True),
        data.call("POST", "/recommendations", {"user": "s1", **asked}),
        *data.call("POST", "/pages", {"user": "s2", "rows": [asked]})["rows"],
    ]
    assert all(each["results"] and "variant" not in each for each in previews)
    data.top("s0", scenario="home")
    assert data.get("/reports")["total"]["lists"] == 1
