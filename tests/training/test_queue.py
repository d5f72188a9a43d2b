from concurrent.futures import ThreadPoolExecutor, wait

from app.service.service import Service
from app.settings import Settings
from app.store import datasets, jobs
from app.training.queue import request_training
from tests.support import servers
from tests.support.client import Dataset
from tests.support.servers import running


def test_the_trainer_leaves_a_dataset_alone_while_spark_has_it(tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        films, other = (Dataset(client, name).with_films() for name in ("films", "other"))
        with Service(Settings(home=tmp_path)) as driver:
            driver.submit_shared(jobs.add, jobs.Job("films", "spark", owner=driver.installation.locks.process)).result()
            waiting = films.call("POST", "/train")
            other.train()
            assert films.get(f"/jobs/{waiting['id']}")["status"] == "running"
        assert films.call("POST", "/train", wait=True)["id"] == waiting["id"]


def test_deleting_a_model_calls_off_its_job(tmp_path):
    with running(home=tmp_path, trainer=False) as client:
        films = Dataset(client, "films").with_films()
        job = films.call("PUT", "/models/svd", {"algorithm": "svd", "params": {"center": "none"}})
        films.call("DELETE", "/models/svd")
        assert films.get(f"/jobs/{job['id']}")["error"]["status"] == 409


def test_a_waiting_job_is_not_claimed_before_the_change_that_it_is_to_cover_is_stored(tmp_path):
    def start(job):
        with database.writing() as connection:
            jobs.claim(connection, job, "trainer", job.request)

    with (
        Service(Settings(home=tmp_path, database_url=servers.database_for(tmp_path))) as service,
        ThreadPoolExecutor(1) as pool,
    ):
        service.submit(datasets.create, "d").result()
        waiting, database = service.train("d").result(), service.installation.database
        with database.writing("d") as connection:
            assert request_training(connection, service.installation, "d", background=True).id == waiting.id
            claiming = pool.submit(start, waiting)
            assert not wait([claiming], 0.2).done
        claiming.result()
