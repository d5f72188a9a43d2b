from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.service.data import events
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from app.store import bulk
from tests.support import servers

# Few ids, users and microseconds, so that events repeat and crowd each other.
EVENTS = st.tuples(st.integers(0, 30), st.sampled_from("ab"), st.integers(0, 3), st.sampled_from([None, None, "o1"]))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    home = tmp_path_factory.mktemp("ids")
    with Service(Settings(home=home, database_url=servers.database_for(home))) as service:
        yield service


def view(id_, user, microsecond=0, order=None):
    return Event(
        id=str(id_), user=user, item="x", type="view", order=order, time=f"2024-01-01T00:00:00.{microsecond:06}Z"
    )


def stored_after(service, calls):
    """The sum of each user's stored values after these calls to a new dataset, which is not kept."""
    with service.installation.database.writing("d") as connection:
        for call in calls:
            events.add(connection, "d", [view(*each) for each in call])
        query = 'SELECT key, sum(value) FROM interactions JOIN users ON position = "user" GROUP BY key'
        sums = dict(bulk.rows(connection, query))
        connection.rollback()
    return sums


@given(st.lists(st.lists(EVENTS, min_size=1, max_size=25), min_size=1, max_size=3))
def test_each_id_counts_once_however_the_events_crowd_each_other(service, calls):
    distinct = {(id_, user) for call in calls for id_, user, *_ in call}
    assert stored_after(service, calls) == Counter(user for _, user in distinct)


def test_ids_that_were_stored_many_to_a_statement_are_found_again(service):
    count = bulk.ROWS_IN_A_STATEMENT
    calls = [[(k, "a", k % 300) for k in ids] for ids in (range(count), range(count - 100, count + 400))]
    assert stored_after(service, calls) == {"a": count + 400}


def test_many_events_in_each_of_many_neighboring_microseconds(service):
    assert stored_after(service, [[(k, "a", k % 20) for k in range(600)]]) == {"a": 600}
