"""`likewise imports` and `likewise undo`."""

from typing import Annotated

import typer

from app.cli.common import DatasetName, HomeOption, JsonSwitch, open_service, output, print_json
from app.service.data import undo
from app.service.data.undo import PastImport


def list_imports(dataset: DatasetName, json: JsonSwitch = False, home: HomeOption = None) -> None:
    """List a dataset's recent imports, newest first."""
    with open_service(home) as service:
        reply = undo.recent(service.installation, dataset)
    if json:
        return print_json(reply)
    output.print("\n".join(map(_line, reply["results"])) or "There are no recent imports.")
    return None


def undo_import(
    dataset: DatasetName,
    id_: Annotated[str, typer.Argument(metavar="ID", help="The import's id, as `likewise imports` lists it.")],
    home: HomeOption = None,
) -> None:
    """Undo an import. What it replaced comes back, what it created goes, and what was written since stays."""
    with open_service(home) as service:
        output.print(_line(undo.undo(service.installation, dataset, id_)))


def _line(each: PastImport) -> str:
    files = "; ".join(f"{report['filename']} ({report['stored']:,} {report['kind']})" for report in each["reports"])
    return f"{each['id']}  {each['created_at']}  {each['status']:6}  {files}"
