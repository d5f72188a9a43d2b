import math

import pytest


def values(metrics):
    return {name: estimate["value"] for name, estimate in metrics.items()}


def test_the_figures_are_those_worked_out_by_hand(data):
    """Before the cut x has 3 users, y 2 and z 1. After it, c likes z and dislikes w, and a newcomer likes x."""
    before = [f"{user},{item},5,2024-01-01" for user, item in ["ax", "bx", "cx", "ay", "by", "az"]]
    data.load(
        "ratings",
        "\n".join(["user,item,rating,date", *before, "c,z,5,2024-02-01", "c,w,1,2024-02-01", "d,x,4,2024-02-02"]),
    )
    request = {"models": ["popular"], "split": "time", "share": 0.33, "n": 2}
    result = data.call("POST", "/evaluations", request, wait=True)["result"]
    assert (result["protocol"]["held_out_rows"], result["protocol"]["cut_at"]) == (3, "2024-02-01T00:00:00Z")
    [popular] = result["results"]
    assert values(popular["metrics"]) == pytest.approx(
        {
            "ndcg": (1 / math.log2(3) + 1) / 2,
            "ndcg_gain": 0,
            "recall": 1,
            "precision": 0.5,
            "mrr": 0.75,
            "coverage": 3 / 4,
            "novelty": -(math.log2(4 / 5) + 2 * math.log2(3 / 5) + math.log2(2 / 5)) / 4,
            "diversity": 1 - (1 / math.sqrt(2) + 2 / math.sqrt(6)) / 2,
            "rmse": math.sqrt((0 + 16 + 1) / 3),
            "mae": 5 / 3,
        }
    )
    assert (popular["short_histories"]["mrr"]["value"], popular["long_histories"]["mrr"]["value"]) == (1, 0.5)
    assert data.results("/evaluations") == [result] == [data.get(f"/evaluations/{result['id']}")]
    data.call("DELETE", f"/evaluations/{result['id']}")
    assert data.results("/evaluations") == []


def test_on_the_demo_auto_beats_popularity_beyond_doubt(demo):
    request = {"models": ["auto"], "split": "user", "max_users": 200}
    result = demo.call("POST", "/evaluations", request, wait=True)["result"]
    popular, auto = (each["metrics"] for each in result["results"])
    assert 0 < auto["ndcg_gain"]["low"] < auto["ndcg"]["value"] - popular["ndcg"]["value"] < auto["ndcg_gain"]["high"]
    assert result["comparison"]["summary"] == "auto has the highest nDCG. Its lead over popular is real."
    assert result["comparison"]["differences"]["popular"]["high"] == pytest.approx(-auto["ndcg_gain"]["low"])
    assert auto["rmse"]["value"] < popular["rmse"]["value"]


def evaluated(data, **options):
    return data.call("POST", "/evaluations", {"models": ["popular"], **options}, wait=True)["result"]


def shop(data, users, last_item, earlier_type="purchase"):
    """Each user has milk on four days, and then buys `last_item`. Two others buy tea."""
    rows = [f"u{user},milk,{earlier_type},2024-01-0{day}" for user in range(users) for day in range(1, 5)]
    rows += [f"u{user},{last_item},purchase,2024-02-01" for user in range(users)]
    rows += [f"{user},tea,purchase,2024-01-01" for user in "ab"]
    data.load("events", "\n".join(["user,item,type,date", *rows]))
    return data


def test_dated_rows_are_cut_in_time_by_default(data):
    protocol = evaluated(shop(data, 30, "tea"))["protocol"]
    expected = {"split": "time", "cut_at": "2024-02-01T00:00:00Z", "known_users": 30, "repeats": False}
    assert protocol.items() >= expected.items()


def test_a_cut_that_leaves_too_few_known_users_is_made_only_when_asked_for(data):
    chosen, asked = evaluated(shop(data, 29, "tea"))["protocol"], evaluated(data, split="time")["protocol"]
    assert (chosen["split"], chosen["cut_at"], asked["split"]) == ("user", None, "time")
    assert all("too few users" in each["split_reason"] and "(29," in each["split_reason"] for each in (chosen, asked))


def test_rows_of_one_time_are_split_by_user(data):
    data.load("events", "\n".join(["user,item,date", *(f"u{k // 3},i{k % 7},2024-01-01" for k in range(30))]))
    assert "the same time" in evaluated(data)["protocol"]["split_reason"]
    assert "the same time" in data.refusal(409, "POST", "/evaluations", {"split": "time"}, wait=True)


def test_common_repeats_count_and_the_earlier_purchases_stay_in_training(data):
    result = evaluated(shop(data, 30, "milk"))
    assert result["protocol"].items() >= {"repeats": True, "repeat_share": 1, "training_rows": 122}.items()
    assert result["results"][0]["metrics"]["ndcg"]["value"] == 1
    assert "new to them" in data.refusal(409, "POST", "/evaluations", {"repeats": False}, wait=True)


def test_with_repeats_a_list_holds_what_the_user_had(data):
    shop(data, 30, "tea")
    mrr = [evaluated(data, repeats=repeats)["results"][0]["metrics"]["mrr"]["value"] for repeats in (False, True)]
    assert mrr == [1, 0.5]


def test_a_purchase_after_views_is_no_repeat(data):
    protocol = evaluated(shop(data, 30, "milk", earlier_type="view"), repeats=True)["protocol"]
    assert (protocol["repeat_share"], protocol["repeats"]) == (0, True)


def test_what_cannot_be_evaluated_says_why(films):
    assert "no time" in films.refusal(409, "POST", "/evaluations", {"split": "time"}, wait=True)
    assert "'svd'" in films.refusal(404, "POST", "/evaluations", {"models": ["svdd"]})


def test_an_evaluation_in_which_every_model_is_skipped_says_why(data):
    shop(data, 30, "tea").call("PUT", "/models/popular", {"algorithm": "content"})
    assert "No model could be measured. popular: " in data.refusal(
        409, "POST", "/evaluations", {"models": ["popular"]}, wait=True
    )


def test_from_the_command_line(likewise, tmp_path):
    rows = [f"u{user},i{(user % 2) * 10 + (user + k) % 7}" for user in range(30) for k in range(5)]
    (file := tmp_path / "events.csv").write_text("\n".join(["user,item", *rows]))
    likewise.run("import", "d", "--events", file)
    printed = likewise.run("evaluate", "d", "--models", "item-knn,content", "-n", "3")
    assert "because most rows have no time" in printed
    assert "Its lead over popular is real." in printed
    assert "Repeats count, as asked" in likewise.run("evaluate", "d", "--models", "popular", "--repeats")
    assert "30 rows held out, 30 users, lists of 3" in printed
    assert ("item-knn" in printed, "Skipped content" in printed, "rmse" in printed) == (True, True, False)
