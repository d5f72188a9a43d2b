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
    result = demo.call("POST", "/evaluations", {"models": ["auto"], "max_users": 200}, wait=True)["result"]
    popular, auto = (each["metrics"] for each in result["results"])
    assert 0 < auto["ndcg_gain"]["low"] < auto["ndcg"]["value"] - popular["ndcg"]["value"] < auto["ndcg_gain"]["high"]
    assert auto["rmse"]["value"] < popular["rmse"]["value"]


def test_what_cannot_be_evaluated_says_why(films):
    assert "no time" in films.refusal(409, "POST", "/evaluations", {"split": "time"}, wait=True)
    assert "'svd'" in films.refusal(404, "POST", "/evaluations", {"models": ["svdd"]})


def test_from_the_command_line(likewise, tmp_path):
    rows = [f"u{user},i{(user % 2) * 10 + (user + k) % 7}" for user in range(30) for k in range(5)]
    (file := tmp_path / "events.csv").write_text("\n".join(["user,item", *rows]))
    likewise.run("import", "d", "--events", file)
    printed = likewise.run("evaluate", "d", "--models", "item-knn,content", "-n", "3")
    assert "30 rows held out, 30 users, lists of 3" in printed
    assert ("item-knn" in printed, "Skipped content" in printed, "rmse" in printed) == (True, True, False)
