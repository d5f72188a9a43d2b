"""JSON and JSON Lines as a source of rows."""

import json
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.errors import Invalid, TooLarge
from app.formats import json_records
from app.formats.json_records import Numbered
from app.formats.options import ImportOptions
from app.formats.sources import as_cells, as_text, check_width, kept_exactly
from app.progress import Progress

# A document is held in memory, where it takes about ten times its size.
MAX_DOCUMENT_BYTES = 128 * 2**20
BATCH_VALUES = 200_000


def is_json(start: bytes) -> bool:
    return bool(json_records.START.match(start.decode(json.detect_encoding(start), "replace")))


class JsonText:
    """Any record may bring a new key, so the file is parsed first, and its rows wait in `folder`."""

    def __init__(self, path: Path, options: ImportOptions, folder: Path) -> None:
        self.folder = folder
        self.parts: list[Path] = []
        self.keys: dict[str, None] = {}
        with path.open("rb") as raw:
            self.encoding = options.encoding or json.detect_encoding(raw.read(4))
        try:
            with path.open(encoding=self.encoding) as file:
                self.has_lines = json_records.has_lines(file)
                if self.has_lines:
                    self._keep(json_records.from_lines(file))
                elif path.stat().st_size > MAX_DOCUMENT_BYTES:
                    raise TooLarge(f"The JSON is over {MAX_DOCUMENT_BYTES / 2**20:g} MiB. Save it as JSON Lines.")
                else:
                    self._keep(json_records.from_document(file.read().removeprefix("\ufeff")))
        except UnicodeEncodeError:
            raise Invalid("The JSON holds half of a surrogate pair, such as \\ud83d alone. Remove it.") from None
        except UnicodeError as error:
            raise Invalid(f"The file is not {self.encoding} text throughout ({error}). Set encoding.") from None
        except (TypeError, RecursionError):
            raise Invalid("The JSON holds a value that is nested too deeply or is not JSON. Remove it.") from None
        self.columns = [str(key).encode(errors="replace").decode() for key in self.keys]
        if self.parts and not self.columns:
            raise Invalid("The JSON holds no records. Give an array of objects, or one object on each line.")

    def understood(self) -> dict[str, object]:
        return {"format": "JSON Lines" if self.has_lines else "JSON", "encoding": self.encoding}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        for done, part in enumerate(self.parts, 1):
            yield pl.read_parquet(part, glob=False)
            progress(done / len(self.parts))

    def _keep(self, records: Iterator[Numbered]) -> None:
        batch: list[Numbered] = []
        for line, record in records:
            if not record:
                continue
            if isinstance(record, dict) and not record.keys() <= self.keys.keys():
                self.keys |= dict.fromkeys(record)
                check_width(len(self.keys))
            batch.append((line, record))
            if len(batch) * max(len(self.keys), 1) >= BATCH_VALUES:
                self._write(batch)
                batch = []
        if batch:
            self._write(batch)

    def _write(self, batch: list[Numbered]) -> None:
        records = [record if isinstance(record, dict) else {} for _, record in batch]
        faults = [record if isinstance(record, str) else None for _, record in batch]
        columns = [_texts([record.get(key) for record in records]) for key in self.keys]
        rows = pl.DataFrame({"line": [line for line, _ in batch], "fault": pl.Series(faults, dtype=pl.String)})
        self.parts.append(self.folder / f"{len(self.parts)}.parquet")
        rows.with_columns(as_cells(columns or [pl.lit("")])).write_parquet(self.parts[-1], compression="lz4")


def _texts(values: list[object]) -> pl.Expr:
    strings = pl.Series([value if isinstance(value, str) else None for value in values], dtype=pl.String)
    others = pl.Series([None if isinstance(value, str) else as_text(value) for value in values], dtype=pl.String)
    return kept_exactly(pl.lit(strings)).fill_null(pl.lit(others))
