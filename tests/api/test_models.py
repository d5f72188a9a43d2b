from tests.support.servers import eventually


def test_a_job_can_be_followed_to_its_result(data):
    reply = data.send("POST", "/imports", "user,item,rating\na,x,4", kind="ratings")
    assert (reply.status_code, reply.json()["status"]) == (202, "running")
    job = eventually(lambda: (job := data.client.get(reply.headers["location"]).json())["status"] != "running" and job)
    assert (job["status"], job["progress"], job["result"]["stored"]) == ("done", 1, 1)


def test_a_model_tells_its_parameters_and_state(films):
    films.model("mine", "user-knn", "textbook", k=3)
    model = films.get("/models/mine")
    assert (model["state"], model["trained"]["ratings"]) == ("ready", 48)
    assert (model["params"]["k"], model["params"]["measure"], model["params"]["on"]) == (3, "pearson", "ratings")
    films.rate("s0", "jedi", 5)
    assert films.get("/models/mine")["state"] == "stale"
    assert "mine" in films.call("POST", "/train", wait=True)["result"]["trained"]
    assert films.call("POST", "/train", wait=True)["result"]["trained"] == []
    films.call("DELETE", "/models/mine")
    films.refusal(404, "GET", "/models/mine")


def test_a_definition_that_cannot_be_trained_leaves_the_old_model_serving(data):
    data.events(*({"user": user, "item": item, "type": "view"} for user, item in ["ax", "ay", "bx"]))
    definition = {"algorithm": "item-knn", "params": {"rank_by": "rating"}}
    assert "no ratings" in data.train().refusal(409, "PUT", "/models/item-knn", definition, wait=True)
    assert data.results("/users/b/recommendations", model="item-knn")[0]["source"] == "item-knn"


def test_a_deleted_built_in_model_goes_back_to_its_defaults(films):
    films.model("svd", "svd", center="none")
    films.call("DELETE", "/models/svd")
    assert films.train().get("/models/svd")["params"]["center"] == "neutral"


def test_deleting_a_model_calls_off_its_job(films):
    films.call("POST", "/train")
    job = films.call("PUT", "/models/svd", {"algorithm": "svd", "params": {"center": "none"}})
    films.call("DELETE", "/models/svd")
    eventually(lambda: films.get(f"/jobs/{job['id']}")["status"] != "running")
    assert films.train().get("/models/svd")["params"]["center"] == "neutral"


def test_deleting_a_dataset_calls_off_its_imports(data, server):
    data.rate("a", "x", 1)
    rows = "user,item\n" + "".join(f"u{k % 300},i{k}\n" for k in range(40_000))
    data.call("POST", "/imports", rows, kind="events")
    data.call("DELETE", "")
    # Imports run in turn, so the first has ended by the time that this one has.
    data.load("ratings", "user,item,rating\nb,y,4")
    assert data.get()["counts"] == {"users": 1, "items": 1, "ratings": 1, "events": 0}
