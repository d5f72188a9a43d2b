"""`likewise config`."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer
from pydantic import ValidationError

from app.cli.common import DatasetName, HomeOption, JsonSwitch, finish_job, open_service, output, print_json
from app.errors import Invalid, in_words
from app.service import config
from app.service.config import Config
from app.training import jobs

commands = typer.Typer(help="Keep a dataset's settings, models and scenarios in one file.", no_args_is_help=True)


@commands.command("export")
def export(
    dataset: DatasetName,
    file: Annotated[Path | None, typer.Option("--output", "-o", help="The default is standard output.")] = None,
    home: HomeOption = None,
) -> None:
    """Write a dataset's configuration as JSON."""
    with open_service(home) as service:
        document = config.export(service.installation, dataset)
    text = orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    (file.write_bytes if file else sys.stdout.buffer.write)(text)


@commands.command("apply")
def apply(
    dataset: DatasetName,
    file: Annotated[typer.FileBinaryRead, typer.Argument(help="As `export` writes it, or - for standard input.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the changes, and store nothing.")] = False,
    json: JsonSwitch = False,
    home: HomeOption = None,
) -> None:
    """Make a dataset's configuration that of a file, and train the models that it changes."""
    try:
        document = Config.model_validate_json(file.read().removeprefix(b"\xef\xbb\xbf"), strict=True)
    except ValidationError as error:
        raise Invalid(in_words(error, "field", Config.model_fields)) from None
    with open_service(home) as service:
        applied = config.apply(service, dataset, document, dry_run)
        if json:
            print_json(applied)
        else:
            _print(dataset, applied)
        if applied["job"]:
            finish_job(service, jobs.read(service.installation, dataset, applied["job"]), "Training")


def _print(dataset: str, applied: config.Applied) -> None:
    if applied["created"]:
        output.print(f"+ the dataset {dataset}")
    for change in applied["changes"]:
        for sign, value in (("-", change["before"]), ("+", change["after"])):
            if value is not None:
                output.print(f"{sign} {change['path']}: {orjson.dumps(value).decode()}")
    if not (applied["created"] or applied["changes"]):
        output.print("Nothing differs.")
    elif applied["dry_run"]:
        output.print("This was a dry run. Nothing was stored.")
