"""`likewise train`, `likewise worker` and `likewise compile`."""

import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import (
    DatasetName,
    HomeOption,
    checked_name,
    finish_job,
    open_service,
    output,
    progress_bar,
    settings_for,
)
from app.engine.registry import Definition
from app.errors import Invalid
from app.logs import configure_logs
from app.service import jobs
from app.training.spark.run import train_on_spark
from app.training.warming import compile_kernels

LABELS = {"trained": "Trained", "current": "Already current", "left": "Left to the usual trainer"}


def train(
    dataset: DatasetName,
    spark: Annotated[
        str | None, typer.Option(metavar="MASTER", help="Train auto, ALS, item-knn and Word2Vec on this cluster.")
    ] = None,
    staging: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder that Spark's machines all mount.")
    ] = None,
    define: Annotated[
        list[str] | None, typer.Option(metavar="NAME=JSON", help="A model for Spark to create, as the API takes it.")
    ] = None,
    home: HomeOption = None,
) -> None:
    """Bring every model of a dataset up to date."""
    if not spark and (staging or define):
        raise Invalid("--staging and --define go with --spark.")
    pairs = (each.partition("=") for each in define or ())
    defined = {checked_name(name): Definition.model_validate_json(body) for name, _, body in pairs}
    with open_service(home) as service:
        if spark:
            with progress_bar("Training on Spark") as progress:
                result = jobs.result_of(
                    train_on_spark(service.installation, dataset, spark, staging, defined, progress)
                )
        else:
            result = finish_job(service, service.train(dataset).result(), "Training")
    for key, label in LABELS.items():
        if names := result.get(key):
            output.print(f"{label}: {', '.join(names)}")
    for name, reason in result["skipped"].items():
        output.print(f"Skipped {name}: {reason}")


def worker(home: HomeOption = None) -> None:
    """Train and evaluate for the servers on this database, without serving."""
    configure_logs(settings_for(home))
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    with open_service(home) as service:
        service.trainer.start(on_schedule=service.installation.settings.auto_train)
        service.start_watch()
        stopping.wait()


def compile_ahead() -> None:
    """Compile the numeric code now, rather than at its first use."""
    compile_kernels()
