def test_the_spread_the_activity_and_the_long_tail(data):
    rows = [("a", "x", 5, "2024-01-01"), ("b", "x", 5, "2024-01-01"), ("c", "x", 2, "2024-01-09"), ("a", "y", 4, "")]
    data.load("ratings", "\n".join(["user,item,rating,time", *(",".join(map(str, row)) for row in rows)]))
    data.events({"user": "d", "item": "x", "type": "view", "time": "2024-01-03T10:00:00Z"})
    found = data.get("/statistics")
    assert [(each["rating"], each["count"]) for each in found["ratings"]] == [(2, 1), (4, 1), (5, 2)]
    assert (found["event_types"], found["period"]) == ({"view": 1}, "day")
    assert [each["count"] for each in found["activity"]] == [2, 0, 1, 0, 0, 0, 0, 0, 1]
    assert found["activity"][0]["start"] == "2024-01-01T00:00:00Z"
    assert found["long_tail"] == [{"items": 1, "share": 0.8}, {"items": 2, "share": 1}]


def test_an_empty_dataset_and_one_with_extreme_times_and_ratings(data):
    data.call("PUT", "", {})
    assert not any(data.get("/statistics").values())
    for k in range(30):
        data.rate("a", f"i{k}", k * k, time=["0001-01-01", "9999-12-31"][k % 2])
    found = data.get("/statistics")
    assert (len(found["ratings"]), sum(each["count"] for each in found["ratings"])) == (20, 30)
    assert found["activity"][-1] == {"start": "9999-01-01T00:00:00Z", "count": 15}


def test_a_preview_shows_the_columns_of_a_file_that_it_cannot_import(data):
    shown = data.call("POST", "/imports/preview", "user,item,stars,score\na,x,1,2\n", kind="ratings")
    assert (shown["columns"], shown["rows"]) == (["user", "item", "stars", "score"], [["a", "x", "1", "2"]])
    assert (shown["result"], "value_column" in shown["problem"]) == (None, True)
    data.refusal(404, "GET", "")
