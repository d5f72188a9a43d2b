"""Lists from a wide catalog: their rate beside a peer's and during edits, and how much retrieval loses."""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import numpy as np

from app.engine.data.filters import matching
from app.engine.pipeline import RankingOptions, recommend
from app.service.service import Service
from app.settings import Settings
from app.values import now
from benchmarks import sets
from benchmarks.common import Row, command, serving
from benchmarks.load import LISTS, medians, plain_route, wrk

FILTER, NARROW_FILTER = 'price < 40 AND category != "c1"', 'supplier = "s7"'
EDITS_A_SECOND, COMPARED_USERS, RUNS = 10, 100, 3


def filtered(text: str) -> str:
    return f"{LISTS}?filter={quote(text).replace('%', '%%')}"


@contextmanager
def changing_prices(server: httpx.Client, items: int) -> Iterator[None]:
    stop = threading.Event()

    def edit() -> None:
        chance, due = random.Random(0), time.monotonic()
        while not stop.wait(max(due - time.monotonic(), 0)):
            body = {"attributes": {"price": round(chance.lognormvariate(3, 1), 2)}}
            server.patch(f"/v1/datasets/set/items/{chance.randrange(items)}", json=body).raise_for_status()
            due += 1 / EDITS_A_SECOND

    (thread := threading.Thread(target=edit)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def agreement(home: Path, users: int) -> Iterator[Row]:
    """The share of the top 10 by the scores of every item that the served top 10 has."""
    with Service(Settings(home=home)) as service:
        loaded = service.dataset_cache.get("set")
        state, model = loaded.state, loaded.model("auto")
        masks = {text: matching(text, state.catalog, now()) for text in ("", NARROW_FILTER)}
        shares: dict[str, list[float]] = {text: [] for text in masks}
        for user in np.random.default_rng(0).integers(users, size=COMPARED_USERS).tolist():
            query = state.query(state.user_index.index[str(user)])
            scorer = model.scorer(query, state)
            assert scorer
            scores = np.concatenate([scorer.score(part) for part in np.array_split(np.arange(len(state.catalog)), 50)])
            scores[query.seen] = -np.inf
            for text, allowed in masks.items():
                served = recommend(model, query, state, RankingOptions(10, now(), allowed=allowed, exclude_seen=True))
                best = np.argpartition(np.where(allowed, -scores, np.inf), 10)[:10]
                shares[text].append(float(np.isin(best, [entry.item for entry in served]).mean()))
    for text, own in shares.items():
        what = "the same, under a filter that passes 0.1%" if text else "the top 10's agreement with ranking every item"
        yield Row(what, f"{np.mean(own):.1%}", f"{COMPARED_USERS} users", "", "95%")


def wide(folder: Path, items: int = 500_000, rows: int = 3_000_000) -> Iterator[Row]:
    home, users = folder / "wide", rows // 20
    if not home.exists():
        np.savez(folder / "wide", **sets.distinct_pairs(events := sets.synthetic(rows, users, items)))
        sets.catalog(items).write_csv(folder / "items.csv")
        files = ("--items", folder / "items.csv", "--events", sets.write_events(folder / "events.csv", [events]))
        command(home, "import", "set", *files)
    command(home, "train", "set")
    with serving(home) as server:
        with plain_route(folder / "wide.npz", "hnsw") as peer:
            sides = ((server, LISTS), (peer, "/users/%d/recommendations"), (peer, "/users/%d/nearest"))
            wrk(server, "GET", LISTS, users)
            runs = [[wrk(client, "GET", path, users) for client, path in sides] for _ in range(RUNS)]
        ours, exact, indexed = (medians(list(side))["rate"] for side in zip(*runs, strict=True))
        what = f"`auto` lists a second, {items:,} items and {rows:,} dated rows"
        yield Row(what, f"{ours:,.0f}", f"FastAPI and implicit: {exact:,.0f}", f"{ours / exact:.1f} ×", "10 ×")
        yield Row("the same", f"{ours:,.0f}", f"with an HNSW index: {indexed:,.0f}", f"{ours / indexed:.2f} ×", "1 ×")
        server.get(filtered(FILTER) % 0).raise_for_status()
        quiet, busy = [], []
        for _ in range(RUNS):
            quiet.append(wrk(server, "GET", filtered(FILTER), users))
            with changing_prices(server, items):
                busy.append(wrk(server, "GET", filtered(FILTER), users))
        calm, edited = medians(quiet)["rate"], medians(busy)["rate"]
        what = f"filtered lists a second there, while {EDITS_A_SECOND} prices change a second"
        yield Row(what, f"{edited:,.0f}", f"quiet: {calm:,.0f}", f"{edited / calm:.2f} ×", "0.8 ×")
    yield from agreement(home, users)
