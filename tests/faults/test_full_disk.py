import os
import resource
import shutil
import subprocess
from contextlib import suppress

import psutil
import pytest

from tests.faults.helpers import answers, ended, leftovers, no_job_runs, ratings_file
from tests.support.servers import eventually, has_ended


@pytest.fixture
def disk(server, trained_home):
    """The server's home is a disk of 8 MB."""
    command = ["mount", "-t", "tmpfs", "-o", "size=8m", "likewise-test", server.home]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True, check=False).returncode:
        pytest.skip("mounting a tmpfs is not allowed here")
    try:
        shutil.copytree(trained_home, server.home, dirs_exist_ok=True)
        yield server.home / "filler"
    finally:
        server.stop()
        subprocess.run(["umount", "--lazy", server.home], check=True)


def fill(filler, leaving=0):
    with suppress(OSError), filler.open("ab", buffering=0) as file:
        while True:
            file.write(bytes(4096))
    os.truncate(filler, filler.stat().st_size - leaving)


def test_a_full_disk_refuses_changes_and_goes_on_answering(server, films, disk, likewise, tmp_path):
    server.start()
    films.rate("r0", "alien", 3)
    before, counts = answers(films), films.get()["counts"]

    # There is room for the upload, but not for its rows.
    fill(disk, leaving=600_000)
    upload = {"kind": "ratings", "wait": True}
    assert "disk is full" in films.refusal(507, "POST", "/imports", ratings_file(30_000), **upload)
    assert films.get()["counts"] == counts
    assert shutil.disk_usage(server.home).free > 400_000

    # A job is under way as the disk fills, so that not even its failure can be written.
    job = films.call("POST", "/train")
    [trainer] = eventually(server.children, pause=0.005)
    trainer.suspend()
    fill(disk)
    trainer.resume()
    assert ended(films, job)["error"]["status"] == 507
    assert not no_job_runs(server.home)

    assert "Free some space" in films.refusal(507, "PUT", "/users/s0/ratings/jedi", {"rating": 1})
    films.refusal(507, "POST", "/imports", ratings_file(30_000), **upload)
    films.refusal(507, "POST", "/train")
    (tmp_path / "ratings.csv").write_text(ratings_file(100))
    assert "disk is full" in likewise.run("import", "films", "--ratings", tmp_path / "ratings.csv", status=1)
    assert "disk is full" in likewise.run("backup", server.home / "backup.tar", status=1)
    assert answers(films) == before

    # The models are out of date and cannot be trained, which must not keep the server from being ready.
    server.stop(kill=True)
    eventually(lambda: has_ended(trainer))
    fill(disk)
    server.start()
    assert answers(films) == before

    disk.unlink()
    eventually(lambda: no_job_runs(server.home))
    assert ended(films, job)["error"]["status"] == 507
    assert films.load("ratings", ratings_file(100))["stored"] == 100
    assert "svd" in films.call("POST", "/train", wait=True)["result"]["trained"]
    eventually(lambda: not leftovers(server.home))
    assert "Traceback" not in server.log.read_text()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits a running process")
def test_a_limit_on_the_size_of_files_counts_as_a_full_disk(server, films):
    server.start()
    before, process = answers(films), psutil.Process(server.process.pid)
    limits = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (4096, limits[1]))
    assert "disk is full" in films.refusal(507, "PUT", "/users/s0/ratings/jedi", {"rating": 1})
    assert "disk is full" in films.refusal(507, "POST", "/imports", ratings_file(2000), kind="ratings")
    assert answers(films) == before
    process.rlimit(psutil.RLIMIT_FSIZE, limits)
    films.rate("s0", "jedi", 1)
    assert ("jedi", "rating", 1) in films.history("s0")
