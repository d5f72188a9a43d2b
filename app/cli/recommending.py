"""`likewise recommend`."""

from typing import Annotated

import typer

from app.cli.common import (
    DatasetName,
    HomeOption,
    JsonSwitch,
    open_service,
    output,
    print_json,
    with_options,
)
from app.service.lists import recommendations
from app.service.lists.requests import ListOptions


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
        reply = recommendations.for_user(service.dataset_cache.get(dataset), user, options)
    if as_json:
        print_json(reply)
        return
    for result in reply["results"]:
        details = [result["id"], result.get("title"), f"({result['source']})", result.get("attributes")]
        output.print(f"{result['score']:10.4f} ", *(detail for detail in details if detail))
        for reason in result.get("reasons", ()):
            output.print(f"{reason['contribution']:+20.4f} ", reason["kind"], reason.get("title") or reason["id"] or "")
