"""One sheet of an xls or xlsx workbook as a source of rows."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.errors import Invalid, TooLarge, choices
from app.formats.options import ImportOptions
from app.formats.sources.archives import opened, refusing_damage
from app.formats.sources.base import BATCH_CELLS, HAS_CONTENT, as_text
from app.formats.sources.ranges import column_number
from app.progress import Progress

# A sheet is held in memory, blank cells included.
MAX_WORKBOOK_BYTES = 512 * 2**20
MAX_SHEET_CELLS = 30_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>')


@contextmanager
def _reading(path: Path) -> Iterator[CalamineWorkbook]:
    _check_size(path)
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, OSError) as error:
        raise _unreadable(error) from None
    except BaseException as error:
        # The library's Rust code panics on some damage, and the class of that error cannot be imported.
        if type(error).__name__ == "PanicException":
            raise _unreadable(error) from None
        raise


def sheet_names(path: Path) -> list[str]:
    with _reading(path) as book:
        return [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]


class Workbook:
    columns = None

    def __init__(self, path: Path, options: ImportOptions) -> None:
        with _reading(path) as book:
            self.sheet = _chosen(book, options.sheet)
        # A range counts from column A. Without one, the table starts where the cells do.
        self.margin = [""] * self.sheet.start[1] if options.range and self.sheet.start else []

    def understood(self) -> dict[str, object]:
        return {"format": "workbook", "sheet": self.sheet.name}

    def batches(self, progress: Progress) -> Iterator[pl.DataFrame]:
        if self.sheet.end is None:
            return
        rows, done, width = self.sheet.iter_rows(), 0, self.sheet.width
        while block := list(islice(rows, BATCH_CELLS // (width + len(self.margin)))):
            texts = pl.Series("cells", [as_text(cell) for row in block for cell in (*self.margin, *row[-width:])])
            batch = texts.reshape((len(block), -1)).arr.to_list().to_frame()
            yield batch.with_columns(line=pl.int_range(pl.len()) + done + 1).filter(HAS_CONTENT)
            done += len(block)
            progress(done / (self.sheet.end[0] + 1))


def _chosen(book: CalamineWorkbook, wanted: str | None) -> CalamineSheet:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is not None:
        names = [sheet.name for sheet in sheets]
        known = {str(k): name for k, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
        if wanted.casefold() not in known:
            raise Invalid(f"sheet: the workbook has no sheet {wanted!r}. {choices(wanted, names)}")
        return _sheet(book, known[wanted.casefold()])
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if len(visible) > 1:
        visible = [name for name in visible if _sheet(book, name).end]
    if len(visible) > 1:
        raise Invalid(f"The workbook has several sheets with data: {', '.join(map(repr, visible[:20]))}. Set sheet.")
    if not visible:
        raise Invalid("The workbook is empty.")
    return _sheet(book, visible[0])


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _check_size(path: Path) -> None:
    too_large = TooLarge(f"Unpacked, the workbook is over {MAX_WORKBOOK_BYTES / 2**20:g} MiB. Save the sheet as CSV.")
    if path.stat().st_size > MAX_WORKBOOK_BYTES:
        raise too_large
    if is_zipfile(path):
        with refusing_damage(), ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise too_large
            for name in archive.namelist():
                if "worksheets/" in name:
                    _check_extent(archive, name)


def _check_extent(archive: ZipFile, name: str) -> None:
    """One stray cell in a far corner would have the library ask for more memory than there is, and abort."""
    width = height = 0
    with opened(archive, archive.getinfo(name)) as stream:
        while block := stream.read(2**23):
            if cells := _FILLED_CELL.findall(block):
                width = max(width, *(column_number(letters.decode()) for letters in {cell[0] for cell in cells}))
                height = max(height, int(cells[-1][1]))
            if width * height > MAX_SHEET_CELLS:
                raise TooLarge(
                    f"A sheet spans {height:,} rows and {width:,} columns, which is over {MAX_SHEET_CELLS:,} cells. "
                    "Remove any stray cells, or save it as CSV."
                )


def _unreadable(error: BaseException) -> Invalid:
    return Invalid(
        f"The workbook is damaged, has a password or is not a spreadsheet ({str(error)[:200]}). "
        "Save it again as xlsx or CSV."
    )
