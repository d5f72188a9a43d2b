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


def test_rules_for_types_of_event_are_set_one_at_a_time(data):
    def weights(rules):
        data.call("PUT", "", {"event_types": rules})
        return {type_: rule["weight"] for type_, rule in data.get()["event_types"].items()}

    weights({"view": {"weight": 0.1}})
    assert weights({"click": {"weight": 0.5}}) == {"view": 0.1, "click": 0.5}
    assert weights({"view": {}}) == {"click": 0.5}
