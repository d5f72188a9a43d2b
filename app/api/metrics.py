"""Prometheus metrics, added up over the workers of one server.

Each worker counts in memory, and saves its counts each second for the others to read. The library's own mode for
several processes maps sparse files into memory, which ends a process with SIGBUS once the disk is full.
"""

import asyncio
import multiprocessing
import os
import secrets
import shutil
import socket
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path
from typing import Any

import orjson
import psutil
from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from app.service.lists.predictions import Predictions
from app.service.lists.recommendations import Recommendations
from app.service.outcomes import reports
from app.service.runtime import monitoring
from app.service.service import Service

BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60, float("inf"))
FALLBACKS = ("popular", "baseline")
SAVE_SECONDS = 1
RECENT = {
    "lists": "Lists served",
    "click_rate": "The share of lists with a click",
    "purchase_rate": "Purchases for each list",
    "revenue": "Revenue that is credited to lists",
}

Totals = defaultdict[tuple[Any, ...], float]
ModelResults = Recommendations | Predictions


class Counts:
    """This worker's counters. Use it from the event loop only."""

    def __init__(self) -> None:
        self._own: Totals = defaultdict(float)
        self._file: Path | None = None

    def request(self, route: str, status: int, seconds: float) -> None:
        self._own["requests", route, status] += 1
        self._own["bucket", route, bisect_left(BUCKETS, seconds)] += 1
        self._own["seconds", route] += seconds

    def dropped(self, count: int) -> None:
        """Counts entries that the list log has lost."""
        self._own["dropped",] += count

    def results(self, dataset: str, answers: Iterable[ModelResults]) -> None:
        """Counts the results that a model gave, and those that popularity or the baseline gave in its place."""
        for answer in answers:
            sources = [result["source"] for result in answer["results"]]
            fallbacks = sum(sources.count(source) for source in FALLBACKS if source != answer["model"])
            self._own["results", dataset, False] += len(sources) - fallbacks
            self._own["results", dataset, True] += fallbacks

    async def share(self, run: Path) -> None:
        """Saves the counts for other workers until cancelled. The file outlasts its worker, so that no total falls."""
        if (supervisor := multiprocessing.parent_process()) is None:
            return
        root = run / "metrics" / socket.gethostname()
        own = f"{supervisor.pid}-{psutil.Process(supervisor.pid).create_time():.0f}"
        for folder in root.glob("*"):
            if not psutil.pid_exists(int(folder.name.partition("-")[0])):
                shutil.rmtree(folder, ignore_errors=True)
        self._file = root / own / f"{os.getpid()}-{secrets.token_hex(4)}.json"
        while True:
            self._save(self._file)
            await asyncio.sleep(SAVE_SECONDS)

    def _save(self, file: Path) -> None:
        with suppress(OSError):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.with_suffix(".next").write_bytes(orjson.dumps(list(self._own.items())))
            file.with_suffix(".next").replace(file)

    def totals(self) -> Totals:
        totals = self._own.copy()
        if self._file:
            # Saved first, or the next scrape, through another worker, could show lower totals.
            self._save(self._file)
            for other in set(self._file.parent.glob("*.json")) - {self._file}:
                for key, value in orjson.loads(other.read_bytes()):
                    totals[tuple(key)] += value
        return totals


class _Report(Collector):
    def __init__(self, totals: Totals, service: Service) -> None:
        self._totals, self._service, self._installation = totals, service, service.installation

    def _of(self, kind: str) -> list[tuple[Any, float]]:
        return sorted((key[1:], value) for key, value in self._totals.items() if key[0] == kind)

    def collect(self) -> Iterator[Metric]:
        yield from self._of_requests()
        ages = GaugeMetricFamily("likewise_model_age_seconds", "Time since training.", labels=["dataset", "model"])
        stale = GaugeMetricFamily(
            "likewise_model_stale", "Whether the data has changed since training.", labels=["dataset", "model"]
        )
        for dataset, model, age, is_stale in monitoring.trained_models(self._installation):
            ages.add_metric([dataset, model], age)
            stale.add_metric([dataset, model], is_stale)
        jobs = GaugeMetricFamily("likewise_jobs", "The last week's jobs.", labels=["dataset", "kind", "status"])
        for labels, count in monitoring.job_counts(self._installation).items():
            jobs.add_metric(labels, count)
        yield from (ages, stale, jobs)
        yield from self._of_outcomes()

    def _of_outcomes(self) -> Iterator[Metric]:
        figures = {
            name: GaugeMetricFamily(
                f"likewise_recent_{name}", f"{text}, in the last day.", labels=["dataset", "scenario"]
            )
            for name, text in RECENT.items()
        }
        shares = GaugeMetricFamily(
            "likewise_recent_revenue_share",
            "The share of the last day's revenue that came through lists.",
            labels=["dataset"],
        )
        for dataset, report in reports.of_the_last_day(self._service):
            for row in report["results"]:
                values: dict[str, Any] = {**row, "purchase_rate": row["purchases"] / max(row["lists"], 1)}
                for name, figure in figures.items():
                    figure.add_metric([dataset, row["id"]], values[name])
            if (share := report["total"]["revenue_share"]) is not None:
                shares.add_metric([dataset], share)
        dropped = self._totals["dropped",]
        yield from (*figures.values(), shares)
        yield CounterMetricFamily("likewise_log_dropped", "Lists and impressions that the log could not take.", dropped)

    def _of_requests(self) -> Iterator[Metric]:
        requests = CounterMetricFamily("likewise_requests", "Requests answered.", labels=["route", "status"])
        for (route, status), count in self._of("requests"):
            requests.add_metric([route, str(status)], count)
        latency = HistogramMetricFamily("likewise_request_duration_seconds", "Time to answer.", labels=["route"])
        for (route,), seconds in self._of("seconds"):
            counts = accumulate(self._totals["bucket", route, k] for k in range(len(BUCKETS)))
            bounds = [*map(str, BUCKETS[:-1]), "+Inf"]
            latency.add_metric([route], list(zip(bounds, counts, strict=True)), seconds)
        results = CounterMetricFamily("likewise_results", "Items listed and pairs predicted.", labels=["dataset"])
        fallbacks = CounterMetricFamily(
            "likewise_fallback_results", "Results for which the model had no evidence.", labels=["dataset"]
        )
        for dataset in sorted({dataset for (dataset, _), _ in self._of("results")}):
            by_model, by_fallback = (self._totals["results", dataset, fell_back] for fell_back in (False, True))
            results.add_metric([dataset], by_model + by_fallback)
            fallbacks.add_metric([dataset], by_fallback)
        yield from (requests, latency, results, fallbacks)


def exposition(totals: Totals, service: Service) -> bytes:
    return generate_latest(_Report(totals, service))
