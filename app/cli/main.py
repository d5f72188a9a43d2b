"""The `likewise` command."""

import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer
from pydantic import ValidationError

from app.cli import (
    backups,
    config,
    evaluating,
    exporting,
    factors,
    importing,
    keys,
    recommending,
    serving,
    training,
    undoing,
)
from app.cli.common import errors
from app.errors import Problem, in_words, reporting_full_disk, unfit_processor

cli = typer.Typer(
    help="A self-hosted recommendation service.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.command("serve")(serving.serve)
cli.command("import")(importing.import_files)
cli.command("imports")(undoing.list_imports)
cli.command("undo")(undoing.undo_import)
cli.command("train")(training.train)
cli.command("compile")(training.compile_ahead)
cli.command("recommend")(recommending.recommend)
cli.command("evaluate")(evaluating.evaluate)
cli.command("export")(exporting.export)
cli.command("backup")(backups.backup)
cli.command("restore")(backups.restore)
cli.command("move")(backups.move)
cli.command("worker")(training.worker)
cli.add_typer(keys.commands, name="keys")
cli.add_typer(config.commands, name="config")
cli.add_typer(factors.commands, name="factors")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(version("likewise"))
        raise typer.Exit


@cli.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print it.")] = False,
) -> None:
    pass


def main() -> None:
    # Kubernetes sets this to the address of any Service that is named likewise.
    if "://" in os.environ.get("LIKEWISE_PORT", ""):
        del os.environ["LIKEWISE_PORT"]
    try:
        with reporting_full_disk():
            cli()
    except Problem as problem:
        errors.print(f"Error: {problem.detail}")
    except ValidationError as error:
        errors.print(f"Error: {in_words(error, 'option')}")
    except OSError as error:
        errors.print(f"Error: {error}")
    except RuntimeWarning as warning:
        if not (unfit := unfit_processor(warning)):
            raise
        errors.print(f"Error: {unfit.detail}")
    sys.exit(1)
