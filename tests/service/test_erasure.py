import random
import re
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pytest

from app.errors import Problem, Unauthenticated
from app.service.access.keys import UserToken
from app.service.data import events, records
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from app.store.edit import editing
from app.store.records import set_attributes
from app.training import work
from app.values import SECOND, iso, now
from tests.support.client import Dataset
from tests.support.servers import client_for, eventually, running

TELLTALE = 4.123456789


@pytest.mark.sqlite
def test_after_retraining_no_file_holds_anything_of_an_erased_user(tmp_path):
    def files_with_traces():
        traces = (b"leaver", b"tightrope walker", np.float64(TELLTALE).tobytes(), np.array(TELLTALE, ">f8").tobytes())
        return {
            file.name
            for file in tmp_path.rglob("*")
            if file.is_file() and any(trace in file.read_bytes() for trace in traces)
        }

    with running(home=tmp_path, auto_train=False) as client:
        films = Dataset(client, "films").with_films()
        films.call("PUT", "/users/leaver", {"attributes": {"job": "tightrope walker"}})
        films.rate("leaver", "jedi", TELLTALE)
        films.call("PUT", "/models/given/factors", {"users": {"leaver": [TELLTALE]}, "items": {"jedi": [1]}}, wait=True)
        films.model("textbook", "user-knn", "textbook")
        films.train()
        assert {"value.npy", "user_factors.npy", "users.data.npy", "manifest.json"} <= files_with_traces()
        films.call("DELETE", "/users/leaver")
        assert "leaver" not in films.get("/models/given/factors")["users"] | films.get("/models/svd/factors")["users"]
        films.train()
        assert files_with_traces() == set()


def on_disk(home, text):
    return [file.name for file in home.rglob("*") if file.is_file() and text.encode() in file.read_bytes()]


@contextmanager
def long_read(home):
    with closing(sqlite3.connect(home / "likewise.db", isolation_level=None, check_same_thread=False)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM users").fetchall()
        yield


@pytest.mark.sqlite
def test_a_purge_that_a_reader_holds_up_is_not_reported_done_and_is_finished_later(likewise, monkeypatch):
    with Service(Settings(home=likewise.home)) as service:
        service.submit(events.add, "d", [Event(user="leaver@example.com", item="x", type="view")]).result()
        monkeypatch.setattr(work, "PURGE_SECONDS", 0.1)
        with long_read(likewise.home):
            service.submit(records.erase_user, "d", "leaver@example.com").result()
            for _ in range(2):
                with pytest.raises(Problem, match="erased user is still"):
                    work.train(service.installation, service.train("d").result(), lambda _: None)
        service.start_watch()
        eventually(lambda: not on_disk(likewise.home, "leaver@example.com"))
        work.train(service.installation, service.train("d").result(), lambda _: None)


@pytest.mark.sqlite
def test_a_deleted_datasets_users_and_a_merged_guest_leave_the_disk(likewise):
    client = likewise.serve(auto_train="false")
    shop, other = Dataset(client, "shop"), Dataset(client, "other")
    shop.rate("leaver@example.com", "x", 5)
    other.rate("guest-1234567", "x", 5)
    assert on_disk(likewise.home, "leaver@example.com")
    shop.call("DELETE", "")
    assert not on_disk(likewise.home, "leaver@example.com")
    other.call("POST", "/users/a/merge", {"guest": "guest-1234567"})
    eventually(lambda: not on_disk(likewise.home, "guest-1234567"))


@pytest.mark.sqlite
def test_no_page_keeps_a_copy_of_any_of_many_erased_users(tmp_path):
    chance = random.Random(0)
    users = [f"{chance.getrandbits(chance.randrange(60, 120)):x}@example.com" for _ in range(6000)]
    leavers = chance.sample(users, 1500)
    with Service(Settings(home=tmp_path)) as service:
        for longest in (1, 50, 200):
            with service.installation.database.writing() as connection, editing(connection, "d", create=True) as edit:
                set_attributes(edit, "users", {user: {"note": "n" * chance.randrange(longest)} for user in users})
        with service.installation.database.writing() as connection:
            for user in leavers:
                records.erase_user(connection, "d", user)
        work.train(service.installation, service.train("d").result(), lambda _: None)
        stored = b"".join(file.read_bytes() for file in tmp_path.glob("likewise.db*"))
    found = set(re.findall(r"[0-9a-f]{12}@example.com", stored.decode("latin-1")))
    assert {user for user in users if user[-24:] in found} == {*users} - {*leavers}


def test_old_rows_do_not_bring_an_erased_user_back_and_new_ones_start_afresh(data):
    soon, later = (iso(now() + minutes * 60 * SECOND) for minutes in (5, 6))
    header = "user,item,order,time\n"
    old = f"ann,tea,1,2024-01-01\nann,pot,2,\nann,cup,,\nann,jam,3,{soon}\nann,lid,,{soon}\nbob,tea,4,2024-01-01\n"
    data.load("events", header + old)
    data.load("users", "user_id,city\nann,Bern\nbob,Oslo\n")
    data.call("DELETE", "/users/ann")

    result = data.load("events", header + old + "ann,never-imported,5,2024-06-01\n", strict=True)
    assert [result[name] for name in ("read", "stored", "rejected", "erased")] == [7, 1, 6, 6]
    assert data.load("ratings", "user,item,rating\nann,tea,5\n")["erased"] == 1
    assert data.load("users", "user_id,city\nann,Bern\nbob,Rome\n")["erased"] == 1
    retried = {"user": "ann", "item": "tea", "type": "interaction", "order": "1"}
    assert (data.events(retried), data.events(retried, retried)) == ({"stored": 0, "erased": 1},) * 2
    data.refusal(409, "PUT", "/users/ann/ratings/tea", {"rating": 5, "time": "2024-01-01"})
    data.call("PUT", "/models/given/factors", {"users": {"ann": [1]}, "items": {"tea": [1]}}, wait=True)
    assert (data.ids("/users"), data.get()["counts"]["items"]) == (["bob"], 5)

    data.load("events", header + old + f"ann,new,6,{later}\nann,undated,7,\n")
    data.events({"user": "ann", "item": "live", "type": "view"})
    data.load("users", "user_id,city\nann,Graz\n")
    assert {item for item, _, _ in data.history("ann")} == {"new", "undated", "live"}
    assert data.get("/users/ann")["attributes"] == {"city": "Graz"}
    data.call("DELETE", "/users/ann")
    assert data.load("events", header + old + "ann,undated,7,\n")["erased"] == 6


def test_a_token_from_before_an_erasure_has_ended_and_a_new_one_works(data):
    def browser():
        token = data.call("POST", "/tokens", {"user": "ann", "event_types": ["view", "rating"]})["token"]
        return Dataset(client_for(data.client.base_url.port, headers={"Authorization": f"Bearer {token}"}), data.name)

    view = {"user": "ann", "item": "x", "type": "view"}
    data.events(view)
    before = browser()
    data.call("DELETE", "/users/ann")
    assert "erased" in before.refusal(401, "POST", "/events", [view])
    before.refusal(401, "PUT", "/users/ann/ratings/x", {"rating": 5})
    data.refusal(404, "GET", "/users/ann")
    assert browser().events(view) == {"stored": 1}
    before.refusal(401, "GET", "/users/ann/recommendations")


def test_a_tokens_write_that_was_queued_behind_the_erasure_is_refused(tmp_path):
    view, token = Event(user="ann", item="x", type="view"), UserToken("d", "ann", ("view",), now())
    with Service(Settings(home=tmp_path)) as service:
        service.submit(events.add, "d", [view]).result()
        service.submit(records.erase_user, "d", "ann")
        late = [service.submit(events.add, "d", [view], token)]
        late.append(service.submit(events.store_singles, "d", [events.Single(view, token)]))
        assert [type(write.exception()) for write in late] == [Unauthenticated] * 2
