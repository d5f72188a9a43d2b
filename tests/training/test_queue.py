from app.service.service import Service
from app.settings import Settings
from app.store import jobs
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
