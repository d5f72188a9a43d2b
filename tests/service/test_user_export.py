def test_a_users_export_has_their_data_and_their_part_of_the_log(films):
    films.call("PATCH", "/users/s0", {"attributes": {"age": 36}})
    films.call("PUT", "/experiments/try", {"scenario": "home", "variants": {"control": {}, "few": {"n": 2}}})
    served = films.get("/users/s0/recommendations", scenario="home")
    films.top("s1")
    item, about = served["results"][0]["id"], {"user": "s0", "list_id": served["list_id"]}
    films.events(about | {"item": item, "type": "impression"})
    films.events(about | {"item": item, "type": "purchase", "price": 9.5, "order": "A1"})
    found = films.get("/users/s0/export")
    assert (found["attributes"], len(found["ratings"])) == ({"age": 36}, 4)
    assert [(each["price"], each["order"]) for each in found["events"] if each["type"] == "purchase"] == [(9.5, "A1")]
    [logged] = found["lists"]
    assert [each["item"] for each in logged["results"]] == [each["id"] for each in served["results"]]
    assert [(each["item"], each["list_id"]) for each in found["impressions"]] == [(item, served["list_id"])]
    assert [each["item"] for each in found["fatigue"]] == [item]
    credited = [(each["revenue"], each["position"]) for each in found["outcomes"] if each["list_id"]]
    assert credited == [(9.5, 1)]
    assert [(each["experiment"], each["variant"]) for each in found["experiments"]] == [("try", served["variant"])]
    films.call("DELETE", "/users/s0")
    films.refusal(404, "GET", "/users/s0/export")


def test_a_visitor_who_is_only_in_the_log_has_an_export(films):
    films.refusal(404, "GET", "/users/visitor/export")
    films.top("visitor")
    found = films.get("/users/visitor/export")
    assert (len(found["lists"]), found["ratings"], found["attributes"]) == (1, [], {})


def test_an_export_has_what_an_import_overwrote(data):
    data.rate("a", "x", 2)
    data.load("ratings", "user,item,rating\na,x,5\n")
    found = data.get("/users/a/export")
    assert ([row["value"] for row in found["ratings"]], [row["value"] for row in found["replaced"]["history"]]) == (
        [5],
        [2],
    )
