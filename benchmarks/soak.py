"""Reads, writes and retraining at once on two workers: counts errors and stale reads, and watches memory.

python -m benchmarks.soak MOVIELENS_FOLDER [--minutes 10]
"""

import argparse
import random
import statistics
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx

from benchmarks.common import Dataset, Server, command, serving

QUESTIONS = (
    "/users/{user}/recommendations",
    "/users/{user}/recommendations?explain=true&diversity=0.3",
    "/users/{user}/recommendations?filter=year>{year}",
    "/users/{user}/recommendations?model=user-knn",
    "/users/{user}/predictions?item={item}",
    "/users/{user}/profile",
    "/users/{user}/neighbors?measure=pearson",
    "/items/{item}/neighbors",
)


class Soak:
    def __init__(self, server: Server, seconds: float) -> None:
        data = Dataset(server, "soak")
        self.users, self.items = (
            [record["id"] for record in data.call("GET", f"/{side}", n=1000)["results"]] for side in ("users", "items")
        )
        self.url, self.until = f"{server.base_url}{data.path}", time.monotonic() + seconds

    def repeat(self, step: Callable[["Caller"], None], seed: int) -> Counter[str]:
        caller = Caller(self, seed)
        while time.monotonic() < self.until:
            step(caller)
        return caller.counts


class Caller:
    def __init__(self, soak: Soak, seed: int) -> None:
        self.soak, self.seed, self.random, self.counts = soak, seed, random.Random(seed), Counter[str]()
        # A new connection each time, so that a read often goes to another worker than its write.
        self.client = httpx.Client(base_url=soak.url, timeout=600, limits=httpx.Limits(max_keepalive_connections=0))

    def call(self, kind: str, method: str, path: str, body: Any = None) -> Any:
        reply = self.client.request(method, path, json=body)
        self.counts[kind if reply.is_success else f"{reply.status_code} for {method} {path}"] += 1
        return reply.json() if reply.content else None

    def read(self) -> None:
        user, item = self.random.choice(self.soak.users), self.random.choice(self.soak.items)
        question = self.random.choice(QUESTIONS).format(user=user, item=item, year=self.random.uniform(1950, 2010))
        self.call("reads", "GET", question)

    def check(self, user: str, item: str, listed: bool) -> None:
        question = {"user": user, "candidates": [item], "include_seen": False}
        results = self.call("reads", "POST", "/recommendations", question)["results"]
        self.counts["checked reads"] += 1
        self.counts["stale reads"] += bool(results) != listed

    def write(self) -> None:
        """Each change is taken back, so that the data does not grow."""
        user = self.random.choice(self.soak.users[self.seed % 2 :: 2])
        item = self.call("reads", "GET", f"/users/{user}/recommendations")["results"][0]["id"]
        if item.startswith("own"):
            return
        self.call("writes", "PUT", f"/users/{user}/ratings/{item}", {"rating": 5})
        self.check(user, item, listed=False)
        self.call("writes", "DELETE", f"/users/{user}/ratings/{item}")
        self.check(user, item, listed=True)
        hidden, own = self.random.random() < 0.5, f"own-{self.seed}"
        edit = {"hidden": hidden, "attributes": {"year": self.random.randrange(1950, 2020)}}
        self.call("writes", "PATCH", f"/items/{own}", edit)
        self.check(user, own, listed=not hidden)

    def train(self) -> None:
        self.call("trainings", "POST", "/train?wait=true")
        time.sleep(5)


def worker_megabytes(server: Server) -> float:
    """Their own memory, without the model files that they map."""
    return sum((info := worker.memory_info()).rss - info.shared for worker in server.workers()) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("movielens", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    options = parser.parse_args()
    with TemporaryDirectory() as home:
        command(Path(home), "import", "soak", options.movielens)
        command(Path(home), "train", "soak")
        with serving(Path(home), "--workers", "2", auto_train=True) as server, ThreadPoolExecutor(5) as pool:
            soak, memory = Soak(server, options.minutes * 60), []
            steps = (Caller.write, Caller.write, Caller.read, Caller.read, Caller.train)
            callers = [pool.submit(soak.repeat, step, seed) for seed, step in enumerate(steps)]
            while time.monotonic() < soak.until:
                memory.append(worker_megabytes(server))
                time.sleep(1)
            counts = Counter({"stale reads": 0})
            for caller in callers:
                counts.update(caller.result())
    for name, count in sorted(counts.items()):
        print(f"{count:9,}  {name}")
    tenths = (memory[len(memory) * k // 10 : len(memory) * (k + 1) // 10] for k in range(10))
    print("Both workers' median MB in each tenth of the run:", *(round(statistics.median(part)) for part in tenths))


if __name__ == "__main__":
    main()
