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
