"""What the Python client adds to plain httpx, against a running server that was started with --open.

PYTHONPATH=clients/python uv run python benchmarks/python_client.py http://127.0.0.1:8000
"""

import statistics
import sys
import time
import uuid

import httpx
import numpy as np
import polars as pl

from likewise_client import Likewise
from likewise_client._frames import as_parquet


def seconds(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def compare(label, ours, plain, repeats):
    pairs = [(seconds(ours), seconds(plain)) for _ in range(repeats)]
    client, baseline = map(statistics.median, zip(*pairs, strict=True))
    print(f"{label}: {client * 1000:.2f} ms against {baseline * 1000:.2f} ms, {client / baseline:.2f} times")


def main(url, rows=1_000_000):
    names = [f"client-{uuid.uuid4().hex}" for _ in range(2)]
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"user": random.integers(0, 20_000, rows), "item": random.integers(0, 5000, rows)})
    file = as_parquet(frame)
    events = [{"user": "ann", "item": str(item), "type": "view"} for item in range(1000)]
    with Likewise(url, names[0], progress=False) as shop, httpx.Client(timeout=None) as http:

        def call(method, path, name=names[0], **options):
            return http.request(method, f"{url}/v1/datasets/{name}{path}", **options).raise_for_status()

        def track():
            for event in events:
                shop.track(**event)
            shop.flush()

        def post():
            call("POST", "/events", json=[{**event, "id": uuid.uuid4().hex} for event in events])

        # The first import of a process is slower, whoever sends it.
        shop.load(frame.head(10_000), kind="events")
        try:
            compare(
                "a list",
                lambda: shop.recommend(user="1"),
                lambda: call("POST", "/recommendations", json={"user": "1"}).json(),
                200,
            )
            compare("an item", lambda: shop.api.get_item(1), lambda: call("GET", "/items/1").json(), 200)
            compare("1,000 events", track, post, 5)
            with Likewise(url, names[1], progress=False) as other:

                def load():
                    other.load(frame, kind="events")
                    other.api.delete_dataset()

                def upload():
                    call("POST", "/imports?kind=events&wait=true", names[1], content=file)
                    call("DELETE", "", names[1])

                compare(f"importing {rows:,} rows and deleting them", load, upload, 1)
        finally:
            shop.api.delete_dataset()


if __name__ == "__main__":
    main(sys.argv[1])
