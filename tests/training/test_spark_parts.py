import numpy as np
from scipy.sparse import random_array

from app.service.service import Service
from app.settings import Settings
from app.store import jobs
from app.training.spark import on_disk
from tests.support.client import Dataset
from tests.support.servers import running


def test_matrices_on_disk_equal_those_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(on_disk, "ENTRIES_AT_ONCE", 17)
    matrix = random_array((60, 9), density=0.2, format="csr", rng=0)
    whole = on_disk.stacked(tmp_path, [matrix[:0], matrix[:25], matrix[25:]], matrix.nnz, 9)
    for ours, expected in ((whole, matrix), (on_disk.transposed(tmp_path, whole), matrix.T.tocsr())):
        for part in ("shape", "indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(ours, part), getattr(expected, part))


def test_the_trainer_leaves_a_dataset_alone_while_spark_has_it(tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        films, other = (Dataset(client, name).with_films() for name in ("films", "other"))
        with Service(Settings(home=tmp_path)) as driver:
            driver.submit(jobs.add, jobs.Job("films", "spark", owner=driver.home.locks.process)).result()
            waiting = films.call("POST", "/train")
            other.train()
            assert films.get(f"/jobs/{waiting['id']}")["status"] == "running"
        assert films.call("POST", "/train", wait=True)["id"] == waiting["id"]
