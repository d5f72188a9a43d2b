"""Delimited text as a source of rows."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import polars as pl
from clevercsv import Detector

from app.errors import Invalid, TooLarge
from app.formats import movielens, names
from app.formats.options import ImportOptions
from app.formats.sources.encoding import encoding_of
from app.formats.sources.splitting import split_cells, split_rows
from app.progress import Progress

MAX_ROW_LENGTH = 1_000_000
BLOCK_LENGTH = 6_000_000
_SAMPLE_LENGTH = 20_000
_MARKUP = r"(?i)\s*<(\?xml|!doctype|html)"
# How our own exports start. Their cells may hold anything, so nothing in them is guessed at or tidied.
_OWN_START = re.compile(
    rb"user_id,item_id,(rating,timestamp|type,value,timestamp,order)\n|(user|item)_id(,(?!(item|user)_id\b)[^\r\n]*)?\n"
)
# CleverCSV knows only delimiters of one character, so this one stands in for `::`.
_COLONS = "¦"


class DelimitedText:
    columns = None

    def __init__(self, path: Path, name: str, options: ImportOptions) -> None:
        self.path = path
        starts_as_own = not (options.encoding or options.delimiter) and _starts_as_own(path)
        self.encoding = options.encoding or encoding_of(path, starts_as_own)
        # Saved again by a spreadsheet, an export may be in another encoding.
        self.is_own = starts_as_own and self.encoding in ("ascii", "utf-8")
        with self._open() as file:
            sample = _tidied(self._read(file, _SAMPLE_LENGTH))
        if re.match(_MARKUP, sample):
            raise Invalid("The file is HTML or XML, which cannot be read. Save it as CSV.")
        self.delimiter = (
            "," if self.is_own else options.delimiter or movielens.delimiter(name, sample) or _delimiter(sample)
        )

    def understood(self) -> dict[str, object]:
        return {"format": "delimited text", "encoding": self.encoding, "delimiter": self.delimiter}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        """The rows that are not blank, as `line` and `cells`."""
        size, line, held = self.path.stat().st_size, 1, ""
        with self._open() as file:
            while True:
                block = self._read(file, BLOCK_LENGTH)
                is_last = len(block) < BLOCK_LENGTH
                rows = split_rows(held + (block if self.is_own else _tidied(block)), self.delimiter, line, self.is_own)
                length = pl.col("text").str.len_chars()
                if len(long := rows.filter(length > MAX_ROW_LENGTH)):
                    raise TooLarge(f"The row at line {long['line'][0]} is over {MAX_ROW_LENGTH:,} characters long.")
                if not is_last:
                    # A quoted cell may go on in the next block, so the last rows are split again with that.
                    settled = rows.select((length + 1).cum_sum(reverse=True).gt(MAX_ROW_LENGTH).sum()).item()
                    settled = min(settled, len(rows) - 1)
                    line, held = rows["line"][settled], rows["text"][settled:].str.join("\n").item() + "\n"
                    rows = rows[:settled]
                yield split_cells(rows, self.delimiter)
                progress(file.buffer.tell() / max(size, 1))
                if is_last:
                    return

    def _open(self) -> TextIO:
        return self.path.open(encoding=self.encoding, newline="\n" if self.is_own else None)

    def _read(self, file: TextIO, length: int) -> str:
        try:
            text = file.read(length) + file.readline(MAX_ROW_LENGTH + 1)
            # UTF-7 and the escape codecs can give half of a surrogate pair, which is not text.
            text.encode()
            return text
        except UnicodeError as error:
            raise Invalid(f"The file is not {self.encoding} text throughout ({error}). Set encoding.") from None


def _starts_as_own(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OWN_START.match(file.readline(MAX_ROW_LENGTH)))


def _tidied(text: str) -> str:
    """Drops byte order marks and the DOS end mark."""
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _delimiter(sample: str) -> str:
    sample = sample[:_SAMPLE_LENGTH].replace("::", _COLONS).replace("\0", "")
    marks = [mark for mark in ("\t", ";", ",", "|", _COLONS) if mark in sample]
    heading = names.key(sample.partition("\n")[0])
    if not marks and any(heading in group for group in names.ITEM_ID + names.USER_ID):
        return ","  # One column under `Item ID`, whose spaces part nothing.
    dialect = Detector().detect(sample, delimiters=marks or [" "])
    found = dialect and dialect.delimiter
    return (found or next(iter(marks), ",")).replace(_COLONS, "::")
