from tests.support.servers import eventually


def test_a_job_can_be_followed_to_its_result(data):
    reply = data.send("POST", "/imports", "user,item,rating\na,x,4", kind="ratings")
    assert (reply.status_code, reply.json()["status"]) == (202, "running")
    job = eventually(lambda: (job := data.client.get(reply.headers["location"]).json())["status"] != "running" and job)
    assert (job["status"], job["progress"], job["result"]["stored"]) == ("done", 1, 1)


def test_deleting_a_dataset_calls_off_its_imports(data, server):
    data.rate("a", "x", 1)
    rows = "user,item\n" + "".join(f"u{k % 300},i{k}\n" for k in range(40_000))
    data.call("POST", "/imports", rows, kind="events")
    data.call("DELETE", "")
    # Imports run in turn, so the first has ended by the time that this one has.
    data.load("ratings", "user,item,rating\nb,y,4")
    assert data.get()["counts"] == {"users": 1, "items": 1, "ratings": 1, "events": 0}


def test_a_preview_shows_the_columns_of_a_file_that_it_cannot_import(data):
    shown = data.call("POST", "/imports/preview", "user,item,stars,score\na,x,1,2\n", kind="ratings")
    assert (shown["columns"], shown["rows"]) == (["user", "item", "stars", "score"], [["a", "x", "1", "2"]])
    assert (shown["result"], "value_column" in shown["problem"]) == (None, True)
    data.refusal(404, "GET", "")
