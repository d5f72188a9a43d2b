"""`likewise keys`."""

from typing import Annotated

import typer

from app.artifacts.backups import has_database
from app.cli.common import HomeOption, errors, open_service, output, settings_for, with_options
from app.errors import NotFound
from app.service.access import keys
from app.service.access.keys import KeyRequest

commands = typer.Typer(
    help="Show or replace the admin key, and create, list and revoke stored keys.", no_args_is_help=True
)


@commands.command("show")
def show(home: HomeOption = None) -> None:
    """Print the admin key: LIKEWISE_API_KEY, or else the one that the server made."""
    settings = settings_for(home)
    if (key := keys.operator_key(settings)) is None:
        raise NotFound(
            f"There is no key in {settings.key_file}. If the server has another folder, name it with --home. A server "
            "makes the key at its first start, unless it has LIKEWISE_API_KEY or stored keys. "
            "`likewise keys rotate` makes it now."
        )
    output.print(key)


@commands.command("rotate")
def rotate(home: HomeOption = None) -> None:
    """Replace the admin key that the server made, and print the new one. The old one and its tokens end at once."""
    # Opening a mistyped home would create it, and the leaked key would go on working in the real one.
    if not has_database(settings := settings_for(home)):
        raise NotFound(f"There is no installation in {settings.home}. Name the server's folder with --home.")
    with open_service(home) as service:
        key = service.submit_shared(keys.rotate, settings).result()
    errors.print(
        f"The new admin key is in {settings.key_file}. A server that was started with LIKEWISE_API_KEY goes on using "
        "that instead. Check `likewise keys list` for keys that the old one made."
    )
    output.print(key)


@commands.command("create")
@with_options(KeyRequest)
def create(options: KeyRequest, home: HomeOption = None) -> None:
    """Make a key, and print it this once."""
    with open_service(home) as service:
        made = service.submit_shared(keys.create, options).result()
    errors.print(f"The key {made['id']} has the scope {made['scope']}.")
    output.print(made["key"])


@commands.command("list")
def list_keys(home: HomeOption = None) -> None:
    """Print each stored key's id, scope, datasets and name."""
    with open_service(home) as service:
        for key in keys.every(service.installation):
            output.print(key["id"], key["scope"], ",".join(key["datasets"] or ["*"]), key["name"] or "")


@commands.command("revoke")
def revoke(key_id: Annotated[str, typer.Argument(help="As `list` prints it.")], home: HomeOption = None) -> None:
    """Revoke a stored key at once."""
    with open_service(home) as service:
        service.submit_shared(keys.revoke, key_id).result()
