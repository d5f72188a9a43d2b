import random

import pytest

from app.store import imports, long_edits
from app.values import SECOND, iso, now
from tests.support.client import Dataset
from tests.support.servers import eventually

USERS, ITEMS = [f"u{k}" for k in range(6)], [f"i{k}" for k in range(6)]
VALUES = {"title": ["A film", "Another film", ""], "price": ["1", "2.5", ""], "color": ["red", "blue", ""]}


@pytest.fixture
def seed(request, monkeypatch):
    """With an odd one, imports and undos are stored in steps, as large ones are."""
    if request.param % 2:
        monkeypatch.setattr(long_edits, "SHORT_ROWS", -1)
    return request.param


def exports(data):
    return {kind: data.send("GET", f"/exports/{kind}").text for kind in ("items", "users", "ratings", "events")}


def described(data):
    return {name: data.get()[name] for name in ("counts", "item_attributes", "user_attributes", "event_types")}


def contents(data):
    """All that is stored, in no order, since users and items are exported in the order in which they came."""
    found = {kind: sorted(data.send("GET", f"/exports/{kind}").text.splitlines()[1:]) for kind in ("ratings", "events")}
    for side in ("items", "users"):
        found[side] = {key: data.get(f"/{side}/{key}") for key in data.ids(f"/{side}", n=100)}
    return found, described(data)


def load(data, kind, text, **options):
    return data.call("POST", "/imports", text, kind=kind, wait=True, **options)["id"]


def undo(data, job):
    assert data.call("DELETE", f"/imports/{job}")["status"] == "undone"


def some_file(chance, day):
    """Its kind and its text. Ratings are of a later day than any before, so none is passed over."""
    kind = chance.choice(["items", "items", "users", "ratings", "events"])
    if kind in ("items", "users"):
        columns = chance.sample(sorted(VALUES.keys() - ({"title"} if kind == "users" else set())), chance.randint(1, 2))
        cells = VALUES | {"hidden": ["true", "false"]}
        columns += ["hidden"] if kind == "items" and chance.random() < 0.3 else []
        keys = chance.sample(ITEMS if kind == "items" else USERS, 3)
        # The first row has a value in each column, so that the column has a type.
        rows = [
            [key, *(chance.choice(cells[name][: None if k else 2]) for name in columns)] for k, key in enumerate(keys)
        ]
        header = [
            f"{kind[:-1]}_id",
            *(name + {"color": ":category", "price": ":number"}.get(name, "") for name in columns),
        ]
    elif kind == "ratings":
        header, pairs = (
            ["user_id", "item_id", "rating", "time"],
            {(chance.choice(USERS), chance.choice(ITEMS)) for _ in range(9)},
        )
        rows = [[*pair, str(chance.randint(3, 5)), str(1_600_000_000 + day * 86400)] for pair in sorted(pairs)]
    else:
        header = ["user_id", "item_id", "event_type", "order_id", "quantity"]
        types = chance.sample(["purchase", "cart", "wish"], 2)
        rows = [
            [
                chance.choice([*USERS[:3], ""]),
                chance.choice(ITEMS),
                chance.choice(types),
                f"o{chance.randrange(2)}",
                str(k + 1),
            ]
            for k in range(9)
        ]
    return kind, "\n".join(map(",".join, [header, *rows]))


def some_write(chance, day):
    user, item = chance.choice(USERS), chance.choice(ITEMS)
    return chance.choice(
        [
            ("PUT", f"/users/{user}/ratings/{item}", {"rating": 2, "time": 1_600_000_000 + day * 86400}),
            ("PATCH", f"/items/{item}", {"attributes": {"color": "red"}}),
            ("PATCH", f"/items/{item}", {"hidden": False}),
            ("PUT", f"/items/{item}", {"attributes": {"price": 2.5}}),
            ("PATCH", f"/users/{user}", {"attributes": {"color": "blue"}}),
        ]
    )


@pytest.mark.parametrize("seed", range(6), indirect=True)
def test_an_import_and_its_undo_leave_the_exports_as_they_were(data, seed):
    chance = random.Random(seed)
    data.call("PUT", "", {})
    for day in range(6):
        before = exports(data), described(data)
        kind, text = some_file(chance, 2 * day)
        options = {"mode": "snapshot", "force": True} if kind == "items" and chance.random() < 0.5 else {}
        undo(data, load(data, kind, text, **options))
        assert (exports(data), described(data)) == before
        load(data, *some_file(chance, 2 * day + 1))


@pytest.mark.parametrize("seed", range(10), indirect=True)
def test_undoing_in_any_order_gives_what_the_other_imports_and_writes_alone_would(data, seed):
    chance, standing = random.Random(seed), {}
    data.call("PUT", "", {})
    for day in range(16):
        if (roll := chance.random()) < 0.25:
            data.call(*(write := some_write(chance, day)))
            standing[day] = write
        elif roll < 0.7 or not (jobs := [job for job in standing if isinstance(job, str)]):
            kind, text = some_file(chance, day)
            standing[load(data, kind, text)] = (kind, text)
        else:
            undo(data, job := chance.choice(jobs))
            del standing[job]
    replayed = Dataset(data.client, f"{data.name}-replayed")
    replayed.call("PUT", "", {})
    for job, step in standing.items():
        load(replayed, *step) if isinstance(job, str) else replayed.call(*step)
    assert contents(data) == contents(replayed)


def test_imports_are_listed_and_an_undo_can_be_sent_again(data):
    first, second = (load(data, "ratings", f"user_id,item_id,rating\nann,x,{k}\n", filename=f"{k}.csv") for k in (4, 5))
    data.load("ratings", "user_id,item_id,rating\nann,x,1\n", dry_run=True)
    undo(data, second)
    undo(data, second)
    listed = [(each["id"], each["status"], each["reports"][0]["filename"]) for each in data.results("/imports")]
    assert listed == [(second, "undone", "5.csv"), (first, "done", "4.csv")]
    assert data.history("ann") == [("x", "rating", 4)]
    assert "30 days" in data.refusal(404, "DELETE", "/imports/unknown")


def test_an_item_stays_withdrawn_by_a_later_snapshot(data):
    load(data, "items", "item_id,title\na,A\nb,B\nc,C\n")
    first, second = (load(data, "items", "item_id,title\na,A\nb,B\n", mode="snapshot") for _ in range(2))
    undo(data, first)
    assert data.get("/items/c")["withdrawn"]
    undo(data, second)
    assert not data.get("/items/c")["withdrawn"]


def test_a_type_goes_back_with_the_values_as_they_were_written(data):
    load(data, "items", "item_id,code:category\na,007\nb,08\n")
    job = load(data, "items", "item_id,code:number\nb,9\n")
    data.call("PATCH", "/items/c", {"attributes": {"code": 3}})
    undo(data, job)
    assert [data.get(f"/items/{key}")["attributes"]["code"] for key in "abc"] == ["007", "08", "3"]
    assert data.get()["item_attributes"] == {"code": "category"}


def test_a_type_stays_if_a_later_value_needs_it(data):
    load(data, "items", "item_id,size:number\na,7\n")
    job = load(data, "items", "item_id,size:category\na,L\n")
    data.call("PATCH", "/items/b", {"attributes": {"size": "XL"}})
    undo(data, job)
    assert [data.get(f"/items/{key}")["attributes"]["size"] for key in "ab"] == ["7", "XL"]


def test_what_was_erased_purged_or_deleted_does_not_come_back(data):
    load(data, "users", "user_id,city\nann,Oslo\n")
    load(data, "items", "item_id,title\ny,Old\n")
    text = "user_id,item_id,rating\nann,x,{0}\nbob,x,{0}\nbob,y,{0}\nbob,z,{0}\n"
    load(data, "ratings", text.format(2))
    jobs = [load(data, "ratings", text.format(5)), load(data, "users", "user_id,city\nann,Rome\n")]
    jobs.append(load(data, "items", "item_id,title\ny,New\n"))
    data.call("DELETE", "/users/ann")
    data.call("DELETE", "/items/y", purge=True)
    data.call("DELETE", "/users/bob/ratings/z")
    for job in jobs:
        undo(data, job)
    assert data.history("bob") == [("x", "rating", 2)]
    assert not any(word in text for text in exports(data).values() for word in ("ann", "Oslo", "Old"))


def test_an_undo_follows_rows_through_a_login(data):
    data.rate("guest", "x", 1, time="2020-01-01")
    data.rate("ann", "y", 2, time="2020-01-01")
    job = load(data, "ratings", "user_id,item_id,rating,time\n" + "".join(f"guest,{k},5,2021-01-01\n" for k in "xyz"))
    data.call("POST", "/users/ann/merge", {"guest": "guest"})
    undo(data, job)
    assert sorted(data.history("ann")) == [("x", "rating", 1), ("y", "rating", 2)]
    assert data.get()["counts"] == {"users": 1, "items": 2, "ratings": 2, "events": 0}


def test_events_with_ids_can_be_imported_again_and_their_items_are_listed(data):
    text = "event_id,user_id,item_id,event_type\n1,ann,x,purchase\n2,bob,y,purchase\n"
    undo(data, load(data, "events", text))
    assert data.load("events", text)["stored"] == 2
    assert data.train().top("ann") == ["y"]


def test_a_large_import_is_undone_in_the_snapshot_too(films):
    before = exports(films), described(films), films.top("s0")
    rows = "".join(f"s{k % 100},m{k // 100},3\n" for k in range(6000))
    undo(films, load(films, "ratings", f"user_id,item_id,rating\ns0,empire,1\n{rows}"))
    assert (exports(films), described(films), films.top("s0")) == before
    assert films.train().top("s0")[0] == "jedi"


def test_old_imports_are_dropped(data, monkeypatch):
    monkeypatch.setattr(imports, "KEPT_IMPORTS", 2)
    jobs = [load(data, "ratings", f"user_id,item_id,rating\nann,x,{k}\n") for k in (3, 4, 5)]
    assert data.ids("/imports") == jobs[:0:-1]
    data.refusal(404, "DELETE", f"/imports/{jobs[0]}")


def test_an_undone_purchase_leaves_the_reports(films):
    def purchases():
        return sum(row["purchases"] for row in films.results("/reports", by="model"))

    [item] = films.top("s0", n=1)
    job = load(films, "events", f"user_id,item_id,event_type,time\ns0,{item},purchase,{iso(now() + SECOND)}\n")
    eventually(lambda: purchases() == 1)
    undo(films, job)
    eventually(lambda: purchases() == 0)
