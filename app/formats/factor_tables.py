"""Factors as CSV tables or areas of a workbook: an id or a factor's name first, and then numbers."""

import re
from pathlib import Path
from typing import Any

import polars as pl

from app.errors import Invalid
from app.formats.cells.base import Column, as_ids
from app.formats.cells.numbers import NumberReader
from app.formats.options import ImportOptions
from app.formats.sources.base import unheard
from app.formats.sources.ranges import Range
from app.formats.sources.workbooks import Workbook
from app.formats.tables.table import open_table
from app.formats.writing.csv_output import csv_text
from app.values import as_id

FILES = {"items": "item_factors.csv", "users": "user_factors.csv", "singular_values": "singular_values.csv"}


def read_factors(folder: Path) -> dict[str, Any]:
    """The document that the API takes. Only the items' table is required."""
    if not (folder / FILES["items"]).is_file():
        raise Invalid(f"There is no {FILES['items']} in {folder}. Name a folder with {', '.join(FILES.values())}.")
    document: dict[str, Any] = {part: _read(folder / name) for part, name in FILES.items() if (folder / name).is_file()}
    if "singular_values" in document:
        document["singular_values"] = [row[0] for row in document["singular_values"].values()]
    return document


def read_areas(path: Path, areas: dict[str, str]) -> dict[str, Any]:
    """The document that the API takes, from a workbook. An area is like `Items!A4:A103,C4:Q103`, and has no header."""
    if "items" not in areas:
        raise Invalid("Say where in the workbook the factors are, as in --items 'Sheet1!A2:P101'.")
    document: dict[str, Any] = {}
    for part, area in areas.items():
        sheet, _, corners = area.rpartition("!")
        source = Range(Workbook(path, ImportOptions(sheet=sheet.strip("'") or None, range=corners)), corners)
        rows = [row["cells"] for batch in source.batches(unheard) for row in batch.iter_rows(named=True)]
        try:
            if part == "singular_values":
                document[part] = [float(cell) for row in rows for cell in row]
            else:
                document[part] = {as_id(key): list(map(float, numbers)) for key, *numbers in rows}
        except ValueError:
            raise Invalid(
                f"{area} holds a blank or text where a number belongs. Leave headers and titles out."
            ) from None
        if len(document[part]) < max(len(rows), 1):
            raise Invalid(f"{area} is empty, or has an id twice.")
    return document


def _read(path: Path) -> dict[str, list[float]]:
    options = ImportOptions(header=True)
    with open_table(path, path.name, "items", options) as table:
        frame = pl.concat(table.batches({str(k): k for k in range(len(table.columns))}, unheard))
    if (width := len(table.columns)) < 2:
        raise Invalid(f"{path.name} needs a column of names and at least one of numbers.")
    # A header is made of names such as f1, or counts the factors. Any other numbers there are a first row of data.
    if any(re.fullmatch(r"[-+]?\d*[.,]\d+([eE].*)?|-\d+", name) for name in table.columns[1:]):
        raise Invalid(f"{path.name} has no header. Add a first line such as id,f1,f2.")
    cells = [frame[str(k)] for k in range(1, width)]
    reader = NumberReader(Column(path.name, cells.copy, options, table.delimiter))
    numbers = pl.DataFrame([reader.read(column).alias(str(k)) for k, column in enumerate(cells)])
    rows: dict[str, list[float]] = {}
    for (line, fault, name), row in zip(
        frame.select("line", "fault", as_ids(pl.col("0"))).rows(), numbers.rows(), strict=True
    ):
        if fault or name is None or name in rows or None in row:
            raise Invalid(f"{path.name}, line {line}: expected a new name and {width - 1} numbers.")
        rows[name] = list(row)
    return rows


def write_factors(folder: Path, document: dict[str, Any]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    names = [f"f{k + 1}" for k in range(len(next(iter(document["items"].values()), ())))]
    tables = {
        part: [[f"{part[:-1]}_id", *names], *([key, *row.tolist()] for key, row in document[part].items())]
        for part in ("items", "users")
        if document[part]
    }
    if "singular_values" in document:
        tables["singular_values"] = [
            ["factor", "singular_value"],
            *map(list, zip(names, document["singular_values"], strict=True)),
        ]
    for part, name in FILES.items():
        if part in tables:
            (folder / name).write_text(csv_text(tables[part]), encoding="utf-8", newline="")
        else:
            # Left from an earlier export, it would be read as part of this one.
            (folder / name).unlink(missing_ok=True)
