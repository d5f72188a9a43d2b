"""JSON and JSON Lines as a source of rows."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from app.errors import Invalid, TooLarge
from app.formats import json_records
from app.formats.batching import CELL_BYTES, bounded
from app.formats.json_records import Numbered
from app.formats.options import ImportOptions
from app.formats.sources import as_text, check_width, kept_exactly
from app.formats.spill import Place, Spill
from app.progress import Progress

# A document is held in memory, where it takes about ten times its size.
MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_KEYS_LENGTH = 10_000_000


class _Row(NamedTuple):
    line: int
    fault: str | None
    # The column and the text of each value, and whether that was a string.
    columns: list[int]
    texts: list[str]
    are_strings: list[bool]


def is_json(start: bytes) -> bool:
    return bool(json_records.START.match(start.decode(json.detect_encoding(start), "replace")))


class JsonText:
    """Any record may bring a new key, so the file is parsed first, and its rows wait in `spill`."""

    def __init__(self, path: Path, options: ImportOptions, spill: Spill) -> None:
        self.spill = spill
        self.parts: list[Place] = []
        self.keys: dict[str, int] = {}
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
            rows, width, packed = self.spill.get(part)
            filled = pl.read_ipc(io.BytesIO(packed))
            cells = pl.repeat("", len(rows) * width, eager=True).scatter(filled["at"], filled["text"])
            yield rows.with_columns(cells=cells.reshape((len(rows), width)).arr.to_list())
            progress(done / len(self.parts))

    def _keep(self, records: Iterator[Numbered]) -> None:
        rows = (self._row(line, record) for line, record in records if record)
        for batch in bounded(rows, lambda row: sum(map(len, row.texts)) + CELL_BYTES * (len(self.keys) + 4)):
            # The last row may have brought thousands of keys, which would widen all those before it.
            for part in bounded(batch, lambda _: CELL_BYTES * len(self.keys)):
                self._write(part)

    def _row(self, line: int, record: dict[str, object] | str) -> _Row:
        if isinstance(record, str):
            return _Row(line, record, [], [], [])
        if not record.keys() <= self.keys.keys():
            for key in record:
                self.keys.setdefault(key, len(self.keys))
            check_width(len(self.keys))
            if sum(len(str(key)) for key in self.keys) > MAX_KEYS_LENGTH:
                raise TooLarge(f"The JSON's keys come to over {MAX_KEYS_LENGTH:,} characters. Shorten them.")
        texts = [value if type(value) is str else as_text(value) for value in record.values()]
        are_strings = [type(value) is str for value in record.values()]
        return _Row(line, None, [self.keys[key] for key in record], texts, are_strings)

    def _write(self, batch: list[_Row]) -> None:
        width, text, packed = max(len(self.keys), 1), pl.col("text"), io.BytesIO()
        filled = pl.DataFrame(
            {
                "at": [k * width + column for k, row in enumerate(batch) for column in row.columns],
                "text": [each for row in batch for each in row.texts],
                "is_string": [each for row in batch for each in row.are_strings],
            },
            {"at": pl.UInt32, "text": pl.String, "is_string": pl.Boolean},
        )
        filled = filled.select("at", text=pl.when("is_string").then(kept_exactly(text)).otherwise(text))
        filled.write_ipc(packed, compression="lz4")
        faults = pl.Series([row.fault for row in batch], dtype=pl.String)
        rows = pl.DataFrame({"line": [row.line for row in batch], "fault": faults})
        self.parts.append(self.spill.put((rows, width, packed.getvalue())))
