"""`likewise factors import` and `likewise factors export`."""

from pathlib import Path
from typing import Annotated

import typer

from app.cli.common import DatasetName, HomeOption, ModelName, finish_job, open_service, output, with_options
from app.service.models import factors
from app.service.models.factors import FactorsBody, FactorsForm, FactorsOrigin

commands = typer.Typer(help="Move a model's factors in or out, as CSV tables.", no_args_is_help=True)
Area = Annotated[str | None, typer.Option(metavar="AREA", help="In a workbook, without headers: Sheet1!A2:P101.")]
Folder = Annotated[Path, typer.Argument(help="For item_factors.csv, user_factors.csv and singular_values.csv.")]


@commands.command("import")
@with_options(FactorsOrigin)
def import_factors(
    dataset: DatasetName,
    model: ModelName,
    path: Annotated[Path, typer.Argument(help="A folder as `factors export` writes it, or a workbook.")],
    options: FactorsOrigin,
    items: Area = None,
    users: Area = None,
    singular_values: Area = None,
    home: HomeOption = None,
) -> None:
    """Create a model from factors that were computed elsewhere."""
    from app.formats.factor_tables import read_areas, read_factors

    areas = {"items": items, "users": users, "singular_values": singular_values}
    areas_given = {part: area for part, area in areas.items() if area}
    body = FactorsBody.model_validate(read_areas(path, areas_given) if path.is_file() else read_factors(path))
    with open_service(home) as service:
        finish_job(service, service.submit(factors.store, dataset, model, body, options).result(), "Importing")
    output.print(f"The model {model} serves factors of {len(body.items):,} items and {len(body.users):,} users.")


@commands.command("export")
@with_options(FactorsForm)
def export_factors(
    dataset: DatasetName, model: ModelName, folder: Folder, options: FactorsForm, home: HomeOption = None
) -> None:
    """Write a model's factors."""
    from app.formats.factor_tables import write_factors

    with open_service(home) as service:
        document = factors.export(service.dataset_cache.get(dataset), model, options)
    write_factors(folder, document)
    output.print(f"Wrote factors of {len(document['items']):,} items and {len(document['users']):,} users to {folder}.")
