"""SIGKILL at seeded moments of each kind of work."""

import itertools
import random
import shutil
import tarfile
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.faults.helpers import ended, leftovers, no_job_runs, query, ratings_file
from tests.support.client import Dataset
from tests.support.servers import Server, eventually, has_ended

# Enough for an import to write a snapshot too.
ROWS = 20_000
WRITERS = 3


class Evaluator:
    def __init__(self, server, folder, seed):
        self.server, self.folder, self.random = server, folder, random.Random(seed)
        self.films, self.bulk = Dataset(server.client, "films"), Dataset(server.client, "bulk")
        self.numbers, self.acknowledged, self.unanswered, self.refused = itertools.count(), [], [], []
        self.trainers, self.counts = [], Counter()
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.start()
        started = time.monotonic()
        self.bulk.load("ratings", ratings_file(ROWS))
        self.import_seconds = time.monotonic() - started
        self.bulk.call("DELETE", "")

    def start(self):
        self.server.start(until="live", TMPDIR=str(self.temporary))

    def buy(self, number):
        """Even purchases are known again by their order, and odd ones by their time."""
        key = {"time": 1_700_000_000 + number} if number % 2 else {"order": f"o{number}"}
        event = {"user": f"buyer{number}", "item": "jedi", "type": "purchase", "value": 2, **key}
        reply = self.films.send("POST", "/events", [event])
        self.acknowledged.append(number) if reply.is_success else self.refused.append(reply.text)

    def keep_buying(self):
        try:
            while True:
                self.buy(number := next(self.numbers))
                time.sleep(0.01)
        except httpx.TransportError:
            self.unanswered.append(number)

    @contextmanager
    def killed_after(self):
        """Writes go on beside whatever is done inside."""
        writers = [threading.Thread(target=self.keep_buying) for _ in range(WRITERS)]
        for writer in writers:
            writer.start()
        try:
            yield
            self.trainers += self.server.children()
        finally:
            self.server.stop(kill=True)
            for writer in writers:
                writer.join()
        self.start()
        self.check_purchases()
        # A caller cannot know whether these were stored, and so sends them again. The last one surely was.
        retried, self.unanswered = [*self.unanswered, *self.acknowledged[-1:]], []
        for number in retried:
            self.buy(number)
        assert self.films.get()["counts"]["events"] == len(set(self.acknowledged))
        for number in retried:
            assert self.films.history(f"buyer{number}") == [("jedi", "purchase", 2)]

    def check_purchases(self):
        exported = self.films.send("GET", "/exports/events", format="csv").text.splitlines()[1:]
        assert {f"buyer{number}" for number in self.acknowledged} <= {line.split(",")[0] for line in exported}
        assert self.refused == []

    def status_of(self, data, job):
        job = ended(data, job)
        assert job["status"] == "done" or "stopped before it was done" in job["error"]["detail"], job
        return job["status"]

    def writes(self):
        with self.killed_after():
            time.sleep(self.random.uniform(0.05, 0.4))
        return "killed"

    def imports(self):
        with self.killed_after():
            job = self.bulk.call("POST", "/imports", ratings_file(ROWS), kind="ratings")
            time.sleep(self.random.uniform(0, 1.2) * self.import_seconds)
        if (status := self.status_of(self.bulk, job)) == "done":
            assert self.bulk.get()["counts"]["ratings"] == ROWS
            assert len(self.bulk.history("u99")) == 200
            self.bulk.call("DELETE", "")
        else:
            self.bulk.refusal(404, "GET", "")
        return status

    def training(self):
        def folders():
            return set(self.server.home.glob("models/*/*"))

        with self.killed_after():
            before = folders()
            self.buy(next(self.numbers))
            self.films.call("POST", "/train")
            eventually(lambda: folders() - before, pause=0.005)
            # It may be the start-up's run that is at work, with the one asked for still queued.
            claimed = "SELECT id FROM jobs WHERE dataset = 'films' AND owner IS NOT NULL ORDER BY created_at"
            at_work = query(self.server.home, claimed)[-1][0]
            time.sleep(self.random.uniform(0, 0.3))
        for model in ("auto", "svd", "item-knn"):
            assert self.films.top("s0", model=model)
        return self.status_of(self.films, {"id": at_work})

    def migration(self):
        """From no database, or from that of the first release."""
        home, is_old = self.folder / "migrated", self.random.random() < 0.5
        if is_old:
            with tarfile.open(Path(__file__).parents[1] / "releases/c3bbefb/backup.tar") as backup:
                backup.extract("likewise.db", home, filter="data")
        with Server(home, self.server.log) as server:
            server.launch()
            # This file appears as the migration's transaction begins.
            eventually((home / "run/writer.lock").exists, pause=0.0005)
            time.sleep(self.random.uniform(0, 0.008 if is_old else 0.03))
            server.stop(kill=True)
            # In a copy, since opening the database recovers it, which is for the server to do.
            schema = "SELECT sql FROM sqlite_master ORDER BY name"
            at_kill = query(shutil.copytree(home, self.folder / "at-kill"), schema)
            data = Dataset(server.start(until="live").client, "films")
            data.rate("s0", "new", 2)
            assert len(data.history("s0")) == (5 if is_old else 1)
            assert query(home, schema) == query(self.server.home, schema)
            self.trainers += server.children()
        for folder in (home, self.folder / "at-kill"):
            shutil.rmtree(folder)
        return "committed" if at_kill == query(self.server.home, schema) else "rolled back"

    def run(self, kills_each):
        phases = [self.writes, self.imports, self.training, self.migration] * kills_each
        self.random.shuffle(phases)
        for phase in phases:
            self.counts[f"{phase.__name__}: {phase()}"] += 1
        home = self.server.home
        eventually(lambda: no_job_runs(home))
        eventually(lambda: all(map(has_ended, self.trainers)))
        with suppress(AssertionError):
            eventually(lambda: not leftovers(home), seconds=20)
        assert leftovers(home) == set()
        assert list(self.temporary.iterdir()) == []
        assert query(home, "PRAGMA integrity_check") == [("ok",)]
        print(sorted(self.counts.items()), len(set(self.acknowledged)), "writes,", len(self.trainers), "trainers")


def test_a_kill_in_each_kind_of_work_loses_nothing(server, tmp_path):
    (evaluator := Evaluator(server, tmp_path, seed=7)).run(kills_each=1)
    assert evaluator.counts.total() == 4


@pytest.mark.parametrize(("seed", "kills_each"), [(1, 13), (2, 12)])
def test_a_hundred_kills_lose_nothing(server, tmp_path, seed, kills_each):
    (evaluator := Evaluator(server, tmp_path, seed)).run(kills_each)
    assert {"imports: failed", "training: failed", "migration: rolled back"} <= evaluator.counts.keys()
