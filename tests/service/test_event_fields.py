"""The `price`, `list_id` and `id` of events."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from app.service.access.keys import UserToken
from app.service.data import events
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from app.store import datasets, event_ids, tables
from app.values import DAY, now
from tests.support import servers

LIST, OTHER_LIST = "0656e12345678901", "3a00000000000fff"
NOON = "2024-05-01T12:00:00Z"
VIEW = {"user": "ann", "item": "lamp", "type": "view"}
LINE = {"user": "ann", "item": "lamp", "type": "purchase", "order": "o1"}


@pytest.fixture
def service(tmp_path):
    with Service(Settings(home=tmp_path, auto_train=False, database_url=servers.database_for(tmp_path))) as own:
        yield own


def shown(data, fields="value price list_id", user="ann"):
    return [tuple(row.get(name) for name in fields.split()) for row in data.results(f"/users/{user}/history")]


def test_a_row_that_replaces_another_keeps_the_price_and_list_that_it_lacks(data):
    data.events(LINE | {"list_id": LIST})
    data.events(LINE | {"value": 2, "price": 4.5})
    assert shown(data) == [(2, 4.5, LIST)]
    data.events(LINE | {"value": 3})
    assert shown(data) == [(3, 4.5, LIST)]
    data.events(LINE | {"price": 0, "list_id": OTHER_LIST})
    assert shown(data) == [(1, 0, OTHER_LIST)]


@pytest.mark.parametrize(
    ("lines", "value", "price"),
    [([(1, 10), (3, 2)], 4, 4), ([(1, 0.1), (2, 0.1)], 3, 0.1), ([(1, 6), (1, None)], 2, 3), ([(1, 5), (-1, 4)], 0, 5)],
)
def test_lines_of_one_order_add_their_revenue(data, lines, value, price):
    data.events(
        LINE | {"value": 0, "price": lines[0][1], "list_id": LIST}, *(LINE | {"value": v, "price": p} for v, p in lines)
    )
    assert shown(data) == [(value, price, LIST)]


@pytest.mark.parametrize("list_id", ["", "undefined", None, "7", "f" * 16])
def test_what_is_no_list_id_loses_no_event(data, list_id):
    assert data.events(VIEW | {"list_id": list_id})["stored"] == 1
    assert "list_id" not in data.results("/users/ann/history")[0]


@pytest.mark.parametrize("price", [-1, 1e13, "4.50", True])
def test_a_bad_price_is_refused(data, price):
    assert "price" in data.refusal(422, "POST", "/events", [LINE | {"price": price}])


def test_a_rating_has_a_list_and_a_login_carries_lists_and_prices(data):
    data.rate("guest", "desk", 4, list_id=OTHER_LIST)
    data.events(sent := LINE | {"user": "guest", "price": 2, "list_id": LIST, "id": "e1"})
    data.call("POST", "/users/ann/merge", {"guest": "guest"})
    assert shown(data) == [(1, 2, LIST), (4, None, OTHER_LIST)]
    assert data.events(sent) == {"stored": 0, "duplicates": 1}
    data.refusal(404, "GET", "/users/guest")


@pytest.mark.parametrize("event", [VIEW, VIEW | {"time": NOON}, LINE])
def test_an_id_counts_once_and_different_ids_count_each(data, event):
    first, second, third = (event | {"id": k} for k in (1, "2", "3"))
    assert data.events(first, first)["duplicates"] == 1
    assert data.events(first | {"type": event["type"].upper(), "id": "1"}) == {"stored": 0, "duplicates": 1}
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(data.events, [second] * 6))
    assert sorted(reply["stored"] for reply in replies) == [0] * 5 + [1]
    assert data.events(second, third, first | {"item": "desk"}) == {"stored": 2, "duplicates": 1}
    assert [value for item, _, value in data.history("ann") if item == "lamp"] == ([3] if event is LINE else [1, 1, 1])


def test_lines_with_ids_count_once_beside_an_export_that_has_none(data):
    data.events(LINE | {"price": 10})
    data.events(LINE | {"id": "a", "price": 10, "list_id": LIST})
    data.events(LINE | {"id": "b", "value": 3, "price": 2})
    assert shown(data) == [(4, 4, LIST)]
    data.events(LINE | {"value": 4})
    assert shown(data) == [(4, 4, LIST)]


def test_many_events_of_one_time_stay_apart(data):
    for ids in (range(30), [30], range(25, 40)):
        data.events(*(VIEW | {"time": NOON, "id": k} for k in ids))
    assert len(set(shown(data, "time"))) == 40


def test_a_retry_does_not_bring_a_deleted_event_back(data):
    data.events(LINE | {"id": "a", "price": 9})
    data.call("DELETE", "/events", order="o1")
    assert data.events(LINE | {"id": "a"}) == {"stored": 0, "duplicates": 1}
    data.events(LINE | {"id": "b", "price": 2})
    assert shown(data) == [(1, 2, None)]


def test_duplicates_leave_the_data_as_it_was_and_ids_expire(service, monkeypatch):
    def send(*ids):
        return service.submit(events.add, "d", [Event(**VIEW, id=id_) for id_ in ids]).result()

    def state():
        with service.installation.database.reading() as connection:
            kept = connection.scalar(select(func.count()).select_from(tables.event_ids))
            return datasets.get(connection, "d").data_version, kept

    send("a", "b")
    before = state()
    monkeypatch.setattr(event_ids, "now", lambda: now() + 29 * DAY)
    assert (send("a", "b"), state()) == ({"stored": 0, "duplicates": 2}, before)
    monkeypatch.setattr(event_ids, "now", lambda: now() + 31 * DAY)
    assert send("a") == {"stored": 1}
    assert state()[0] > before[0]
    assert state()[1] == before[1] / 2


def test_the_list_that_a_token_names_is_marked_as_its_claim(service):
    def single(item, token):
        return events.Single(Event(**VIEW | {"item": item}, list_id=LIST), token)

    token = UserToken("d", "ann", ("view",), now())
    service.submit(events.store_singles, "d", [single("lamp", token), single("desk", None)]).result()
    with service.installation.database.reading() as connection:
        stored = connection.scalars(select(tables.interactions.c.list_id).order_by("item")).all()
    assert stored == [-int(LIST, 16), int(LIST, 16)]
