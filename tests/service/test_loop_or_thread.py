"""What may run on the event loop. Each decision is made before the work, and a refusal changes nothing."""

import pytest

from app.service.data import datasets, events
from app.service.data.datasets import SettingsBody
from app.service.data.events import Event
from app.service.lists import recommendations
from app.service.lists.recommendations import PendingList, warm_up
from app.service.lists.requests import ListOptions, ListRequest, Scenario
from app.service.lists.scenarios import store as store_scenario
from app.service.service import Service
from app.settings import Settings
from app.training import work


def view(user, item="i0"):
    return Event(user=user, item=item, type="view")


def is_quick(loaded, user, options):
    return PendingList(loaded, user, options, posted=getattr(options, "history", ())).is_quick()


def train(service):
    work.train(service.installation, service.train("d").result(), lambda _: None)


@pytest.fixture
def service(tmp_path):
    """Its dataset is trained and loaded, and has enough rows for one more not to change what is inferred."""
    with Service(Settings(home=tmp_path)) as service:
        rows = [view(f"u{user}", f"i{(user + k) % 40}") for user in range(150) for k in range(8)]
        service.submit(events.add, "d", rows).result()
        train(service)
        service.dataset_cache.get("d")
        yield service


def quickly(service):
    return service.dataset_cache.get_if_quick(service.installation.database.head("d"))


def test_a_plain_list_is_quick_once_its_model_has_served(service, monkeypatch):
    service.submit(store_scenario, "d", "explained", Scenario(explain=True)).result()
    loaded = service.dataset_cache.get("d")
    assert not is_quick(loaded, "u0", ListOptions())
    warm_up(loaded)
    for options in (ListOptions(), ListOptions(n=100), ListRequest(history=[{"item": "i0"}] * 10)):
        assert is_quick(loaded, "u0", options), options
    assert is_quick(loaded, "stranger", ListOptions())
    assert is_quick(loaded, "u0", ListRequest(boosts=[{"filter": 'id = "i1"', "add": 1}]))
    for options in (
        ListOptions(n=101),
        ListOptions(explain=True),
        ListOptions(scenario="explained"),
        ListOptions(diversity=0.5),
        ListOptions(filter=" OR ".join(['id = "i1"'] * 40)),
        ListRequest(history=[{"item": "i0"}] * 2000),
        ListRequest(boosts=[{"filter": " OR ".join(['id = "i1"'] * 40), "add": 1}]),
    ):
        assert not is_quick(loaded, "u0", options), options
    monkeypatch.setattr(recommendations, "QUICK_ENTRIES", 7)
    assert [is_quick(loaded, user, ListOptions()) for user in ("u0", "stranger")] == [False, True]


def test_a_small_write_is_applied_at_once_and_the_next_list_is_still_quick(service):
    warm_up(service.dataset_cache.get("d"))
    service.submit(events.add, "d", [view("new")]).result()
    loaded = quickly(service)
    assert len(loaded.state.history(loaded.user("new"))) == 1
    assert is_quick(loaded, "new", ListOptions())


@pytest.mark.parametrize(
    "write",
    [
        (events.add, "d", [view(f"new{k}") for k in range(400)]),
        (events.add, "d", [Event(user="u0", item="i0", type="rating", value=4)]),
        (events.remove, "d", events.EventChoice(user="u0")),
        (datasets.configure, "d", SettingsBody(event_types={"view": {"weight": 3}})),
    ],
    ids=["many rows", "a first rating", "a removal", "new settings"],
)
def test_a_long_update_is_left_whole_to_a_thread(service, write):
    before = service.dataset_cache.get("d")
    service.submit(*write).result()
    assert quickly(service) is None
    assert len(before.state.user_index) == 150
    assert service.dataset_cache.get("d").dataset.version > before.dataset.version


def test_new_models_and_a_first_load_are_left_to_a_thread(service):
    service.submit(events.add, "d", [view("new")]).result()
    train(service)
    assert quickly(service) is None
    service.dataset_cache.forget("d")
    assert quickly(service) is None
