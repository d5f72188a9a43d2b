import asyncio
import subprocess
import sys
import threading

import pandas as pd
import pytest

from likewise_client import AsyncLikewise, EventsLost, Likewise, LikewiseError, NoReply, to_polars


def stored(shop):
    return sorted(to_polars(shop.export("events")).select("item_id", "value").rows())


def buy(client, items):
    # Events of one order add up, so a second write would show as a value of 2.
    for item in items:
        client.track(user="ann", item=item, type="purchase", order="1")


def once(items):
    return sorted((str(item), 1) for item in items)


def test_each_event_is_stored_once_though_replies_are_lost(shop, name, proxy):
    proxy.faults = ["drop", "drop", None, "drop", None, "drop"]
    with Likewise(proxy.url, name) as client:
        buy(client, range(2500))
    assert not proxy.faults
    assert stored(shop) == once(range(2500))


def test_a_write_that_could_count_twice_is_not_repeated(shop, name, proxy):
    proxy.faults = ["drop"]
    with Likewise(proxy.url, name) as client, pytest.raises(NoReply):
        client.api.add_events([{"user": "ann", "item": "a", "type": "view"}])
    assert stored(shop) == once("a")


@pytest.mark.parametrize("retries", [0, 1])
def test_retry_after_is_honoured(shop, name, proxy, retries):
    proxy.faults = [429]
    with Likewise(proxy.url, name, retries=retries) as client:
        buy(client, "a")
        if not retries:
            with pytest.raises(LikewiseError, match="429"):
                client.flush()
    assert proxy.calls[1] - proxy.calls[0] >= 1
    assert stored(shop) == once("a")


def test_a_bad_event_is_reported_and_the_rest_are_stored(shop, caplog):
    buy(shop, range(20))
    shop.track(user="ann", item="bad", type="purchase", price=-1)
    buy(shop, range(20, 40))
    with pytest.raises(EventsLost, match="price") as caught:
        shop.flush()
    assert [event["item"] for event in caught.value.events] == ["bad"]
    assert "price" in caplog.text
    assert stored(shop) == once(range(40))


def test_a_full_buffer_loses_nothing_while_the_server_is_well(shop, url, name):
    with Likewise(url, name, buffer_size=10, flush_interval=60) as client:
        buy(client, range(55))
    assert stored(shop) == once(range(55))


def test_a_failing_server_is_reported_and_the_buffer_stays_bounded(shop, name, proxy):
    proxy.faults = ["drop"]
    lost, heard = [], threading.Event()

    def on_error(error, events):
        lost.extend(event["item"] for event in events)
        heard.set()

    with Likewise(proxy.url, name, retries=0, buffer_size=2, flush_interval=60, on_error=on_error) as client:
        buy(client, "abc")
        assert heard.wait(10)
    assert lost == ["c"]
    assert stored(shop) == once("ab")


def test_close_gives_back_what_it_could_not_send(url, name):
    client = Likewise(url, name, key="wrong")
    buy(client, "ab")
    with pytest.raises(EventsLost) as caught:
        client.close()
    assert [event["item"] for event in caught.value.events] == ["a", "b"]


def test_events_are_sent_at_exit_also_from_a_fork(shop, url, name):
    program = f"""
import atexit, multiprocessing, likewise_client
shop = likewise_client.Likewise({url!r}, {name!r}, flush_interval=600)
track = lambda item: shop.track(user="ann", item=item, type="view")
atexit.register(track, "last")
track("parent")
child = multiprocessing.get_context("fork").Process(target=track, args=["child"])
child.start()
child.join()
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=30)
    assert stored(shop) == once(["parent", "child", "last"])


def test_rows_of_a_frame_can_be_tracked(shop):
    frame = pd.DataFrame({"user": [17850, None], "item": ["007", "7"], "order": [None, 5], "price": [None, 2.5]})
    for row in frame.assign(time=pd.Timestamp("2024-03-01 12:00", tz="Asia/Tokyo")).to_dict("records"):
        shop.track(type="purchase", **row)
    shop.flush()
    [row] = shop.history(17850.0)
    assert (row["item"], row["time"][:16]) == ("007", "2024-03-01T03:00")


def test_an_async_list_reflects_the_events_that_were_waiting(url, name, tmp_path):
    (tmp_path / "events.csv").write_text("user,item\nbob,a\nbob,b\n")

    async def main():
        async with AsyncLikewise(url, name, flush_interval=600) as shop:
            await shop.load(tmp_path / "events.csv", kind="events")
            buy(shop, "a")
            assert [result["id"] for result in (await shop.recommend(user="ann"))["results"]] == ["b"]
            assert [user["id"] async for user in shop.users(n=1)] in (["ann", "bob"], ["bob", "ann"])
            await shop.download("events", tmp_path / "out.csv")

    asyncio.run(main())
    assert len(pd.read_csv(tmp_path / "out.csv")) == 3
