import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from app.artifacts.installation import Installation
from app.settings import Settings
from app.store.sqlite import FOREIGN_SECONDS
from tests.faults.helpers import answers, ended, no_job_runs
from tests.support.servers import eventually


def test_another_programs_lock_gives_503_and_reads_go_on(server, films, likewise):
    server.start()
    before = answers(films)
    job = films.call("PUT", "/models/mine", {"algorithm": "ease"})
    [trainer] = eventually(server.children, pause=0.005)
    trainer.suspend()
    with closing(sqlite3.connect(server.home / "likewise.db")) as foreign, ThreadPoolExecutor() as pool:
        foreign.execute("BEGIN EXCLUSIVE")
        trainer.resume()
        command = pool.submit(likewise.run, "train", "films", status=1)
        assert "Another program" in films.refusal(503, "PUT", "/users/s0/ratings/jedi", {"rating": 1})
        assert "Another program" in command.result()
        assert ended(films, job)["error"]["status"] == 503
        assert answers(films) == before
    eventually(lambda: no_job_runs(server.home))
    assert ended(films, job)["error"]["status"] == 503
    assert films.rate("s0", "jedi", 1)["rating"] == 1


def test_a_write_outwaits_a_long_transaction_of_our_own(server, films):
    server.start()
    with closing(Installation(Settings(home=server.home))) as installation, ThreadPoolExecutor() as pool:
        # As a change of an attribute's type does in a large dataset, in this server or any other process.
        with installation.database.writing():
            write = pool.submit(films.rate, "s0", "jedi", 1)
            time.sleep(FOREIGN_SECONDS + 1.5)
            assert not write.done()
        assert write.result()["rating"] == 1
