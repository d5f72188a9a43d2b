"""JSON and JSON Lines as a source of rows."""

import io
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from app.errors import Invalid, TooLarge
from app.formats import batching
from app.formats.options import ImportOptions
from app.formats.sources import json_records
from app.formats.sources.base import as_text, check_width, kept_exactly
from app.formats.sources.json_records import Numbered
from app.formats.spill import Place, Spill
from app.progress import Progress

# A document is held in memory, where it takes about ten times its size.
MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_KEYS_LENGTH = 10_000_000


@dataclass
class _Batch:
    """Rows as flat lists, which take less time and memory than a list for each row."""

    lines: list[int] = field(default_factory=list)
    faults: list[str | None] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    # The column and the text of each value, and whether that was a string.
    columns: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    are_strings: list[bool] = field(default_factory=list)
    length: int = 0

    def add(self, line: int, fault: str | None, record: dict[str, object], keys: dict[str, int]) -> None:
        self.lines.append(line)
        self.faults.append(fault)
        self.counts.append(len(record))
        for key, value in record.items():
            text = value if isinstance(value, str) else as_text(value)
            self.columns.append(keys[key])
            self.texts.append(text)
            self.are_strings.append(text is value)
            self.length += len(text)


def is_json(start: bytes) -> bool:
    return _banner_lines(start) is not None


def _banner_lines(start: bytes) -> int | None:
    return json_records.banner_lines(start.decode(json.detect_encoding(start), "replace"))


class JsonText:
    """Any record may bring a new key, so the file is parsed first, and its rows wait in `spill`."""

    def __init__(self, path: Path, options: ImportOptions, spill: Spill) -> None:
        self.spill = spill
        self.parts: list[Place] = []
        self.keys: dict[str, int] = {}
        with path.open("rb") as raw:
            start = raw.read(4096)
        self.encoding, banner = options.encoding or json.detect_encoding(start), _banner_lines(start) or 0
        try:
            with path.open(encoding=self.encoding) as file:
                self.has_lines = json_records.has_lines(file, banner)
                if self.has_lines:
                    self._keep(json_records.from_lines(file, banner))
                elif path.stat().st_size > MAX_DOCUMENT_BYTES:
                    raise TooLarge(f"The JSON is over {MAX_DOCUMENT_BYTES / 2**20:g} MiB. Save it as JSON Lines.")
                else:
                    # Blank lines take the banner's place, so that records keep their line numbers.
                    blank = "".join("\n" for _ in islice(file, banner))
                    self._keep(json_records.from_document(blank + file.read().removeprefix("\ufeff")))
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
        batch = _Batch()
        for line, record in records:
            if not record:
                continue
            fault, values = (record, {}) if isinstance(record, str) else (None, record)
            width = len(self.keys)
            if not values.keys() <= self.keys.keys():
                self._learn(values)
            # New keys would widen all the rows of the batch, so its size is reckoned with them.
            if batch.length + len(batch.lines) * (len(self.keys) + 1) * batching.CELL_BYTES >= batching.BATCH_BYTES:
                self._write(batch, max(width, 1))
                batch = _Batch()
            batch.add(line, fault, values, self.keys)
        if batch.lines:
            self._write(batch, max(len(self.keys), 1))

    def _learn(self, record: dict[str, object]) -> None:
        for key in record:
            self.keys.setdefault(key, len(self.keys))
        check_width(len(self.keys))
        if sum(len(str(key)) for key in self.keys) > MAX_KEYS_LENGTH:
            raise TooLarge(f"The JSON's keys come to over {MAX_KEYS_LENGTH:,} characters. Shorten them.")

    def _write(self, batch: _Batch, width: int) -> None:
        at = np.repeat(np.arange(len(batch.lines)) * width, batch.counts) + np.array(batch.columns, np.int64)
        texts, are_strings = (
            pl.lit(pl.Series(batch.texts, dtype=pl.String)),
            pl.Series(batch.are_strings, dtype=pl.Boolean),
        )
        filled = pl.select(at=pl.Series(at), text=pl.when(are_strings).then(kept_exactly(texts)).otherwise(texts))
        filled.write_ipc(packed := io.BytesIO(), compression="lz4")
        rows = pl.DataFrame({"line": batch.lines, "fault": pl.Series(batch.faults, dtype=pl.String)})
        self.parts.append(self.spill.put((rows, width, packed.getvalue())))
