import importlib.util
import pickle
import re
import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from likewise_client import JobFailed, Likewise, LikewiseError, _retries, to_pandas, to_polars


def test_the_server_is_not_installed():
    assert importlib.util.find_spec("app") is None


def test_the_five_lines_of_the_manual(url):
    snippet = re.search(r"```python\n(.*?)```", Path("python.md").read_text(), re.S)[1]
    assert len([line for line in snippet.splitlines() if line]) == 5
    pairs = [("ann", "tea"), ("bob", "tea"), ("bob", "pot"), ("cy", "tea"), ("cy", "pot"), ("di", "saw")]
    names = {"orders": pd.DataFrame(pairs, columns=["user_id", "item_id"])}
    exec(snippet.replace("http://127.0.0.1:8000", url), names)
    names["shop"].close()
    assert list(names["best"]["id"]) == ["pot", "saw"]


@pytest.mark.parametrize("id", ["a/b", "a b", "what?x=1#y", "茶壶", "100%", "%2F", "007", "a/../b", "a+b"])
def test_any_id_works_in_a_path(shop, id):
    shop.api.put_rating(id, id, {"rating": np.float32(4)})
    assert shop.api.get_item(id)["id"] == id
    assert [row["item"] for row in shop.history(id)] == [id]


@pytest.mark.parametrize("id", ["..", ".", "", None, float("nan")])
def test_what_is_no_id_never_reaches_another_route(shop, id):
    with pytest.raises(ValueError, match="id"):
        shop.api.erase_user(id)


def test_none_does_not_widen_a_deletion(shop):
    with pytest.raises(ValueError, match="user"):
        shop.api.delete_events(user=None, type="view")


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_comes_back_with_its_ids_and_times(shop, library):
    time = pd.Timestamp("2024-07-01 12:00:00.25", tz="Europe/Berlin").to_pydatetime()
    columns = {"user_id": [17850.0, float("nan"), 3.0], "item_id": ["007", "7", "NA"], "time": [time] * 3}
    shop.load(library.DataFrame({**columns, "order_id": [1, 2, 2**60 + 1]}), kind="events")
    export = shop.export("events")
    rows = to_polars(export).sort("item_id").drop("type", "event_type", "value", strict=False).rows()
    assert [set(row) for row in rows] == [
        {"17850", "007", time, "1"},
        {None, "7", time, "2"},
        {"3", "NA", time, str(2**60 + 1)},
    ]
    assert sorted(to_pandas(export)["item_id"]) == ["007", "7", "NA"]


def test_a_named_index_and_mixed_ids_load(shop):
    frame = pd.DataFrame({"item_id": [85123, "85123A", 7.0], "id": list("xyz"), "tags": [["a", "b"], ["a"], None]})
    before = frame.copy()
    shop.load(frame.iloc[[2, 0, 1]], kind="items", id_column="item_id")
    shop.load(frame.set_index("item_id"), kind="items", id_column="item_id")
    assert frame.equals(before)
    items = to_polars(shop.items(n=2)).sort("id")
    assert items.to_dict(as_series=False) == {
        "id": ["7", "85123", "85123A"],
        "attributes.id": ["z", "x", "y"],
        "tags": [None, ["a", "b"], ["a"]],
    }


def test_many_users_and_many_pages(shop):
    shop.load(pl.DataFrame({"user": range(1200), "item": [i % 5 for i in range(1200)]}).lazy(), kind="events")
    assert len(list(shop.users())) == 1200
    assert len(list(shop.items(q="1"))) <= 5
    lists = to_pandas(shop.recommend_many(users=np.arange(1200), n=1))
    assert list(lists["user"]) == [str(user) for user in range(1200)]
    assert len(list(shop.follow(shop.recommend, user=0, n=3))) == 4
    assert list(to_pandas(shop.recommend(filter='id = "none"'))["id"]) == []


def test_errors_carry_the_detail(shop):
    with pytest.raises(JobFailed, match="column") as failed:
        shop.load(pd.DataFrame({"colour": ["red"]}), kind="ratings")
    assert failed.value.status == 422
    with pytest.raises(LikewiseError) as caught:
        shop.api.get_item("nothing")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.status, str(error)) == (404, error.problem["detail"])


@pytest.mark.parametrize("key", ["hush-hush", "hush\nhush", "hush-é"])
def test_the_key_is_never_shown(url, key):
    with pytest.raises((LikewiseError, ValueError)) as caught, Likewise(url, "shop", key=key) as client:
        assert "hush" not in repr(client) + repr(vars(client))
        client.api.get_dataset()
    assert "hush" not in "".join(traceback.format_exception(caught.value))


def test_the_rules_for_retries_name_real_operations(shop):
    assert set(dir(shop.api)) >= _retries.REPEATABLE | _retries.SLOW
