import json
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.artifacts.installation import Installation
from app.service.data import records
from app.settings import Settings
from app.store import jobs
from tests.support import servers
from tests.support.client import Dataset
from tests.support.servers import eventually, running

LISTS = "GET /v1/datasets/{dataset}/users/{user}/recommendations"


def scraped(client):
    families = text_string_to_metric_families(client.get("/metrics").text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.slow
def test_metrics_add_up_over_workers_and_logs_are_json_with_request_ids_and_no_key(likewise):
    client = likewise.serve("--workers", "2", "--access-log", api_key="hunter2", auto_train="false")
    client.headers["Authorization"] = "Bearer hunter2"
    films = Dataset(client, "films").with_films().train()
    films.refusal(422, "POST", "/imports", "", kind="ratings", wait=True)

    def logged():
        return [json.loads(line) for line in likewise.log.read_text().splitlines()]

    rounds = 0

    def both_workers_have_answered():
        nonlocal rounds
        rounds += 1
        films.top("s0", n=1)
        films.top("stranger", n=3)
        return len({line["process"] for line in logged() if "recommendations" in line.get("path", "")}) == 2

    eventually(both_workers_have_answered)
    eventually(
        lambda: all(scraped(client).get(("likewise_requests_total", LISTS, "200")) == 2 * rounds for _ in range(8))
    )
    metrics = scraped(client)
    assert metrics["likewise_request_duration_seconds_count", LISTS] == 2 * rounds
    assert metrics["likewise_request_duration_seconds_sum", LISTS] > 0
    assert metrics["likewise_fallback_results_total", "films"] / metrics["likewise_results_total", "films"] == 0.75
    assert metrics["likewise_model_age_seconds", "films", "auto"] > 0
    assert [metrics["likewise_jobs", "films", "import", status] for status in ("done", "failed")] == [2, 1]

    reply = client.get("/v1/datasets?key=hunter2", headers={"X-Request-Id": "from-the-proxy"})
    assert reply.headers["x-request-id"] == "from-the-proxy"
    [line] = eventually(lambda: [line for line in logged() if line.get("request_id") == "from-the-proxy"])
    assert (line["level"], line["path"], line["status"]) == ("INFO", "/v1/datasets", 422)
    assert "hunter2" not in likewise.log.read_text()

    limited = client.post("/v1/keys", json={"datasets": ["films"]}).json()["key"]
    statuses = [client.get("/metrics", headers={"Authorization": f"Bearer {k}"}).status_code for k in ("x", limited)]
    assert statuses == [401, 403]


def test_results_are_counted_for_lists_and_predictions_only(films):
    films.top("s0", n=1)
    films.call("POST", "/recommendations", {"n": 2})
    films.call("POST", "/recommendations/bulk", {"users": ["s0", "stranger"], "n": 1})
    films.get("/users/s0/predictions", item="jedi")
    films.call("POST", "/predictions", {"pairs": [{"user": "stranger", "item": "jedi"}]})
    assert films.ids("/items/jedi/neighbors")
    metrics = scraped(films.client)
    assert [metrics[f"likewise_{name}_total", films.name] for name in ("results", "fallback_results")] == [7, 4]


def test_an_error_of_the_servers_own_names_the_request_id_under_which_it_is_logged(films, monkeypatch, caplog):
    monkeypatch.setattr(records, "browse", lambda *_: 1 / 0)
    reply = films.send("GET", "/items")
    assert (reply.status_code, reply.headers["x-request-id"] in reply.json()["detail"]) == (500, True)
    assert "ZeroDivisionError" in caplog.text


def test_callers_cannot_add_series_or_write_their_own_headers(server):
    server.get("/no/such/route")
    reply = server.request("PATCH", "/v1/datasets", headers={"X-Request-Id": "a b;c"})
    assert reply.headers["x-request-id"].isalnum()
    assert not any("such" in str(key) or "PATCH /v1/datasets" in key for key in scraped(server))


def test_a_job_whose_process_has_gone_counts_as_failed_with_no_trainer_to_record_it(tmp_path):
    with running(home=tmp_path, trainer=False) as client:
        films = Dataset(client, "films")
        films.rate("ann", "alien", 5)
        films.call("POST", "/train")
        settings = Settings(home=tmp_path, database_url=servers.database_for(tmp_path))
        with closing(Installation(settings)) as installation, installation.database.writing() as connection:
            orphan = jobs.add(connection, jobs.Job("films", "import", owner="gone"))
        eventually(lambda: films.get(f"/jobs/{orphan.id}")["status"] == "failed")
        counts = {key[2:]: count for key, count in scraped(client).items() if key[0] == "likewise_jobs"}
        assert counts == {("import", "failed"): 1, ("train", "running"): 1}
