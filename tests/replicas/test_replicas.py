import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import Unavailable
from app.service.data import events
from app.service.data.events import Event
from app.service.service import Service
from app.settings import Settings
from tests.faults.helpers import answers, ended
from tests.support.client import Dataset
from tests.support.servers import COMMAND, eventually


def films_on(*servers):
    return [Dataset(server.client, "films") for server in servers]


def test_a_write_through_one_replica_is_in_the_next_read_on_another(replica):
    one, other = films_on(replica("one"), replica("other"))
    one.with_films()

    def write_and_read(k):
        writer, reader = (one, other) if k % 2 else (other, one)
        writer.rate(f"new{k}", "jedi", 5)
        return "jedi" not in reader.top(f"new{k}")

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(write_and_read, range(80)))
    assert one.get()["counts"] == other.get()["counts"] == {"users": 92, "items": 8, "ratings": 128, "events": 0}
    admin = one.client.post("/v1/keys", json={"scope": "admin"}).json()
    headers = {"Authorization": f"Bearer {admin['key']}"}
    made = other.client.post("/v1/keys", json={}, headers=headers).json()
    one.client.delete(f"/v1/keys/{made['id']}", headers=headers)
    assert other.client.get("/v1/datasets", headers={"Authorization": f"Bearer {made['key']}"}).status_code == 401


@pytest.mark.parametrize("store", ["folder", "s3"])
def test_models_are_shared_and_another_trainer_takes_over(replica, shared, request, store):
    shared |= request.getfixturevalue("s3") if store == "s3" else {}
    first = replica("first")
    films_on(first)[0].with_films().train()
    second = replica("second")
    one, other = films_on(first, second)
    assert (second.children(), answers(other)) == ([], answers(one))

    [trainer] = first.children()
    trainer.suspend()
    other.rate("r0", "alien", 3)
    job = other.call("POST", "/train")
    eventually(lambda: claimed(shared, job))
    first.stop(kill=True)
    trainer.kill()
    assert "stopped before it was done" in ended(other, job)["error"]["detail"]
    assert "svd" in other.call("POST", "/train", wait=True)["result"]["trained"]

    shutil.rmtree(first.home)
    [again] = films_on(replica("first"))
    assert answers(again) == answers(other)
    other.call("DELETE", "")
    eventually(lambda: not any(file for server in (first, second) for file in server.home.rglob("*.npy")))


def claimed(shared, job):
    import psycopg

    with psycopg.connect(shared["LIKEWISE_DATABASE_URL"]) as connection:
        return connection.execute("SELECT owner FROM jobs WHERE id = %s", [job["id"]]).fetchone()[0]


def test_a_worker_trains_apart_from_the_servers(replica, shared, tmp_path):
    server = replica("server", LIKEWISE_TRAINER="false")
    films = films_on(server)[0].with_films()
    with subprocess.Popen([COMMAND, "worker", "--home", tmp_path / "worker"], env=os.environ | shared) as worker:
        try:
            eventually(lambda: films.get("/models/auto")["state"] == "ready")
        finally:
            worker.terminate()
    assert (worker.returncode, server.children(), films.top("s0")[0]) == (0, [], "jedi")


def test_a_command_that_may_not_train_says_what_it_waits_for(replica, shared, tmp_path):
    films_on(replica("server", LIKEWISE_TRAINER="false"))[0].with_films()
    command, variables = [COMMAND, "train", "films", "--home", tmp_path / "other"], {"LIKEWISE_TRAINER": "false"}
    with subprocess.Popen(command, env=os.environ | shared | variables, stderr=subprocess.PIPE, text=True) as waiting:
        assert "likewise worker" in waiting.stderr.readline()
        replica("trainer")
    assert waiting.returncode == 0


def test_the_service_rides_out_a_restart_of_the_database(replica, postgres):
    one, other = films_on(replica("one"), replica("other"))
    before = answers(one.with_films().train())
    postgres.stop()
    try:
        assert "cannot be reached" in one.refusal(503, "GET", "/users/s0/recommendations")
        other.refusal(503, "PUT", "/users/s0/ratings/jedi", {"rating": 5})
    finally:
        postgres.start()
    assert answers(one) == answers(other) == before
    other.rate("s0", "jedi", 5)
    assert "svd" in one.call("POST", "/train", wait=True)["result"]["trained"]
    assert "jedi" not in one.top("s0")


def test_files_that_the_store_loses_or_spoils_come_back(replica, tmp_path):
    [one] = films_on(replica("one"))
    before = answers(one.with_films().train())
    for k, file in enumerate(sorted((tmp_path / "store").rglob("*.npy"))):
        file.unlink()
        if k % 2:
            file.write_bytes(b"spoilt")
    [other] = films_on(replica("other"))
    eventually(other.is_trained)
    assert answers(other) == before


def test_a_replica_that_would_not_share_its_models_is_refused(replica, shared, likewise):
    replica("one")
    assert "LIKEWISE_MODEL_STORE" in likewise.run(
        "keys", "list", status=1, database_url=shared["LIKEWISE_DATABASE_URL"]
    )


def test_an_emptied_store_is_filled_again(replica, tmp_path):
    [one] = films_on(replica("one"))
    before = answers(one.with_films().train())
    shutil.rmtree(tmp_path / "store")
    [other] = films_on(replica("other"))
    eventually(other.is_trained)
    assert answers(other) == before


def test_a_write_waits_for_a_long_turn_and_is_called_off_by_a_stop(shared, tmp_path):
    def opened():
        return Service(Settings(home=tmp_path, database_url=shared["LIKEWISE_DATABASE_URL"]))

    event = [Event(user="a", item="x", type="view")]
    with opened() as holder, opened() as patient:
        with holder.installation.database.writing("d"):
            waiting = patient.submit(events.add, "d", event)
            with opened() as stopping:
                called_off = stopping.submit(events.add, "d", event)
            assert (type(called_off.exception()), waiting.done()) == (Unavailable, False)
        assert waiting.result()["stored"] == 1


@pytest.mark.parametrize(
    ("preparation", "edit", "cause"),
    [
        ("CREATE TABLE users ()", ("", ""), "a database of its own"),
        ("CREATE ROLE guest LOGIN", ("likewise@", "guest@"), "must own the database"),
        ("SELECT 1", ("likewise@", "likewise:p@ss@"), "%40"),
        ("SELECT 1", ("/d", "/d?schema=public&dbname=d"), "invalid connection option"),
    ],
)
def test_a_mistake_in_the_setup_is_named(shared, likewise, preparation, edit, cause):
    import psycopg

    with psycopg.connect(url := shared["LIKEWISE_DATABASE_URL"]) as connection:
        connection.execute(preparation)
    assert cause in likewise.run("keys", "list", status=1, database_url=url.replace(*edit))
