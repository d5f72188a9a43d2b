"""`likewise backup`, `likewise restore` and `likewise move`."""

from pathlib import Path
from typing import Annotated

import typer

from app.artifacts import backups, moving
from app.cli.common import HomeOption, open_service, output, settings_for
from app.errors import NotFound

File = Annotated[Path, typer.Argument(help="A tar file.")]


def backup(file: File, home: HomeOption = None) -> None:
    """Save every dataset, model and stored key in one file. A server may be running."""
    settings = settings_for(home)
    # Opening a mistyped home would create it, and put an empty backup in place of last night's.
    if not backups.has_database(settings):
        raise NotFound(f"There is nothing to back up in {settings.home}. Name the server's folder with --home.")
    with open_service(home) as service:
        backups.back_up(service.installation, file)
        output.print(f"Saved {', '.join(service.names()) or 'no datasets'} in {file}.")


def restore(file: File, home: HomeOption = None) -> None:
    """Unpack a backup into a home that has no database yet."""
    backups.restore(settings_for(home), file)
    with open_service(home) as service:
        output.print(f"Restored {', '.join(service.names()) or 'no datasets'}.")


def move(url: Annotated[str, typer.Argument(help="Of an empty database.")], home: HomeOption = None) -> None:
    """Copy the whole installation into another database, such as PostgreSQL. The old one is left as it is."""
    if not backups.has_database(settings := settings_for(home)):
        raise NotFound(f"There is nothing to move in {settings.home}. Name the server's folder with --home.")
    with open_service(home) as service:
        moving.move(service.installation, url)
        output.print(f"Moved {', '.join(service.names()) or 'no datasets'}. Now set LIKEWISE_DATABASE_URL to that URL.")
