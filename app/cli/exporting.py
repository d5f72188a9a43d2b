"""`likewise export`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, get_args

import typer

from app.cli.common import DatasetName, HomeOption, open_service, with_options
from app.errors import Invalid, choices
from app.service.data import exports
from app.service.data.exports import MEDIA_TYPES, ExportKind, ExportOptions
from app.service.data.spools import spooling

KINDS = get_args(ExportKind)


@with_options(ExportOptions)
def export(
    dataset: DatasetName,
    kind: Annotated[str, typer.Argument(help=", ".join(KINDS))],
    options: ExportOptions,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A file, whose ending sets the format.")] = None,
    home: HomeOption = None,
) -> None:
    """Write everything of one kind, or every user's top items, to a file or to standard output."""
    if (chosen := next((known for known in KINDS if known == kind), None)) is None:
        raise Invalid(f"There is no export of {kind!r}. {choices(kind, KINDS)}")
    if output and "format" not in options.model_fields_set and (ending := output.suffix[1:].lower()) in MEDIA_TYPES:
        options = options.model_copy(update={"format": ending})
    with open_service(home) as service:
        write = exports.export(service, dataset, chosen, options)
        # A pipe or a device, such as /dev/null, is written to and never replaced.
        if output is None or (output.exists() and not output.is_file()):
            with (
                output.open("wb") if output else nullcontext(sys.stdout.buffer) as stream,
                spooling(write, service.installation.locks.scratch()) as spool,
            ):
                stream.writelines(iter(spool.take, None))
            return
        # A failure halfway must not leave half a file where last night's was. A link keeps pointing at the file.
        output = output.resolve()
        partial = output.with_name(f"{output.name}.partial")
        try:
            with partial.open("wb") as file:
                write(file)
            partial.replace(output)
        finally:
            partial.unlink(missing_ok=True)
