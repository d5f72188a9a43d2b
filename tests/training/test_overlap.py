import psutil
import pytest

from app.training.overlap import Demand
from app.training.processes import TrainingProcess
from tests.support.client import Dataset
from tests.support.servers import eventually, running

LARGE = "user,item\n" + "".join(f"u{k // 10},i{k * 7 % 101}\n" for k in range(20_000))


def test_runs_overlap_only_if_their_sizes_differ_and_their_memory_fits():
    small, middling, large = Demand(2000, 1), Demand(19_000, 2), Demand(1_000_000, 8)
    assert small.differs_from([large]) and large.differs_from([small, middling])
    assert not small.differs_from([middling, large])
    assert small.fits_beside([large], limit=9) and large.fits_beside([], limit=1)
    assert not middling.fits_beside([large], limit=9)


def stall_a_large_run(client):
    """Returns the dataset, its job, and the process, which is suspended before it has read anything."""
    large, before = Dataset(client, "large"), set(psutil.Process().children())
    large.load("events", LARGE)
    job = large.call("POST", "/train")["id"]

    def new_trainers():
        return [each for each in set(psutil.Process().children()) - before if "app.training.child" in each.cmdline()]

    [process] = eventually(new_trainers, pause=0.01)
    process.suspend()
    return large, job, process


@pytest.mark.slow
def test_a_small_dataset_trains_and_a_server_gets_ready_while_a_large_one_is_stuck(tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        large, job, _ = stall_a_large_run(client)
        assert Dataset(client, "films").with_films().train().top("s0")[0] == "jedi"
        with running(home=tmp_path, auto_train=False) as second:
            assert Dataset(second, "large").get("/models/auto")["state"] == "untrained"
        assert large.get(f"/jobs/{job}")["status"] == "running"


@pytest.mark.slow
def test_a_run_that_outgrows_the_memory_beside_another_starts_again_after_it(tmp_path, monkeypatch, caplog):
    """Each process seems to take 1.2 GB once there are two."""
    seen = set()

    def memory(process):
        seen.add(process)
        return 1.2e9 if len(seen) > 1 else 0

    monkeypatch.setattr(TrainingProcess, "memory", property(memory))
    with running(home=tmp_path, auto_train=False, training_memory="2GB") as client:
        large, job, process = stall_a_large_run(client)
        films = Dataset(client, "films").with_films()
        small = films.call("POST", "/train")["id"]
        eventually(lambda: "will start again" in caplog.text)
        process.resume()
        eventually(lambda: films.get(f"/jobs/{small}")["status"] == "done")
        assert large.get(f"/jobs/{job}")["finished_at"] < films.get(f"/jobs/{small}")["finished_at"]
