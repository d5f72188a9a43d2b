"""`likewise keys`."""

from typing import Annotated

import typer

from app.cli.common import HomeOption, errors, open_service, output, with_options
from app.service import access
from app.service.access import KeyRequest

commands = typer.Typer(help="Create, list and revoke access keys.", no_args_is_help=True)


@commands.command("create")
@with_options(KeyRequest)
def create(options: KeyRequest, home: HomeOption = None) -> None:
    """Make a key, and print it this once."""
    with open_service(home) as service:
        made = service.submit(access.create, options).result()
    errors.print(f"The key {made['id']} has the scope {made['scope']}. While any key exists, every call needs one.")
    output.print(made["key"])


@commands.command("list")
def list_keys(home: HomeOption = None) -> None:
    """Print each key's id, scope, datasets and name."""
    with open_service(home) as service:
        for key in access.every(service.home):
            output.print(key["id"], key["scope"], ",".join(key["datasets"] or ["*"]), key["name"] or "")


@commands.command("revoke")
def revoke(key_id: Annotated[str, typer.Argument(help="As `list` prints it.")], home: HomeOption = None) -> None:
    """Revoke a key at once."""
    with open_service(home) as service:
        service.submit(access.revoke, key_id).result()
