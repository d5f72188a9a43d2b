"""The job behind `likewise train --spark`. Its process is the driver, so that no server needs Java."""

import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from app.artifacts.installation import Installation
from app.engine.fitting import CannotTrain
from app.engine.registry import Definition
from app.errors import Invalid
from app.progress import Progress
from app.store import datasets
from app.store import jobs as job_rows
from app.store.jobs import Job
from app.store.models import ModelRow
from app.training import jobs
from app.training.fitting import fit_model, publish, read_dataset
from app.training.queue import datasets_in_training
from app.training.trainer import POLL_SECONDS

ALS = "als"


def train_on_spark(
    installation: Installation,
    name: str,
    master: str,
    staging: Path | None,
    defined: Mapping[str, Definition],
    watch: Progress,
) -> Job:
    """Trains every model that Spark can, also those that are current. It returns the job when that has ended."""
    if not find_spec("pyspark"):
        raise Invalid('--spark needs the `spark` extra, and Java. In a clone: pip install ".[spark]"')
    # On a machine that only drives Spark, nothing else removes the rows that a killed run has staged.
    installation.locks.sweep()
    job = _in_turn(installation, name)

    def work(record: Progress) -> dict[str, Any]:
        def progress(share: float) -> None:
            record(share)
            watch(share)

        return _train(installation, job, master, staging or installation.locks.scratch(), defined, progress)

    jobs.run(installation, job, work)
    return jobs.read(installation, name, job.id)


def _in_turn(installation: Installation, name: str) -> Job:
    while True:
        with installation.database.writing() as connection:
            datasets.get(connection, name)
            if name not in datasets_in_training(connection, installation):
                return job_rows.add(connection, Job(name, "spark", owner=installation.locks.process))
        time.sleep(5 * POLL_SECONDS)


def _train(
    installation: Installation,
    job: Job,
    master: str,
    staging: Path,
    defined: Mapping[str, Definition],
    progress: Progress,
) -> dict[str, Any]:
    from app.training.spark.session import connected

    dataset, state, rows = read_dataset(installation, job.dataset)
    wanted = {name: row.definition for name, row in rows.items()} | dict(defined)
    if all(definition.algorithm != ALS for definition in wanted.values()):
        wanted.setdefault(ALS, Definition(algorithm=ALS))
    suited = [
        name for name, definition in wanted.items() if definition.resolve()[1].suit_cluster(installation.settings)
    ]
    for name, definition in defined.items():
        definition.resolve()[1].check(state)
        if name not in suited:
            raise Invalid(f"Spark cannot train {name!r}. It trains blend, als, item-knn, and content with word2vec.")

    result: dict[str, Any] = {"trained": [], "left": [name for name in wanted if name not in suited], "skipped": {}}

    def within(done: int, share: float) -> None:
        progress((done + share) / len(suited))

    with connected(master, staging) as cluster:
        for done, name in enumerate(suited):
            within(done, 0)
            row = replace(rows[name], definition=wanted[name]) if name in rows else ModelRow(name, wanted[name])
            try:
                trained = fit_model(installation, job, dataset, state, row, partial(within, done), cluster)
            except CannotTrain as refusal:
                result["skipped"][name] = refusal.detail
                continue
            publish(installation, job, dataset, trained, only_over=rows.get(name), is_new=name not in rows)
            result["trained"].append(name)
    return result
