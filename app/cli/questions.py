"""`likewise train`, `likewise compile` and `likewise recommend`."""

from typing import Annotated

import typer

from app.cli.common import (
    DatasetName,
    HomeOption,
    JsonSwitch,
    finish_job,
    open_service,
    output,
    print_json,
    with_options,
)
from app.service import recommendations
from app.service.recommendations import ListOptions
from app.training.warming import compile_kernels


def train(dataset: DatasetName, home: HomeOption = None) -> None:
    """Bring every model of a dataset up to date."""
    with open_service(home) as service:
        result = finish_job(service, service.train(dataset).result(), "Training")
    for label, names in (("Trained", result["trained"]), ("Already current", result["current"])):
        if names:
            output.print(f"{label}: {', '.join(names)}")
    for name, reason in result["skipped"].items():
        output.print(f"Skipped {name}: {reason}")


def compile_ahead() -> None:
    """Compile the code for large datasets now, rather than at its first use."""
    compile_kernels()


@with_options(ListOptions)
def recommend(
    dataset: DatasetName,
    user: Annotated[str, typer.Argument(help="The user's id.")],
    options: ListOptions,
    as_json: JsonSwitch = False,
    home: HomeOption = None,
) -> None:
    """Print a user's top items."""
    with open_service(home) as service:
        reply = recommendations.for_user(service.datasets.get(dataset), user, options)
    if as_json:
        print_json(reply)
        return
    for result in reply["results"]:
        details = [result["id"], result.get("title"), f"({result['source']})", result.get("attributes")]
        output.print(f"{result['score']:10.4f} ", *(detail for detail in details if detail))
        for reason in result.get("reasons", ()):
            output.print(f"{reason['contribution']:+20.4f} ", reason["kind"], reason.get("title") or reason["id"] or "")
