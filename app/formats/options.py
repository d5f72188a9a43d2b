"""What a user can say about a file, where the file does not say it."""

import io
import re
from typing import Annotated, Literal

from pydantic import Field, field_validator

from app.event_types import EventType
from app.values import DEFAULT_EVENT, Id, Strict

_NameOrPosition = Annotated[str, Field(min_length=1)]
DateOrder = Literal["dmy", "mdy"]
Layout = Literal["long", "user-rows", "item-rows", "baskets", "item-blocks", "user-blocks", "properties"]
# As a column option, this says that the file has no such column.
NO_COLUMN = "none"

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


class ImportOptions(Strict):
    id_column: _NameOrPosition | None = None
    """The column of ids in a file of items or users: a name, or a position from 1."""
    user_column: _NameOrPosition | None = None
    """The column of users: a name, a position from 1, or none."""
    item_column: _NameOrPosition | None = None
    """The column of items: a name, or a position from 1."""
    value_column: _NameOrPosition | None = None
    """The column of ratings or quantities: a name, a position from 1, or none."""
    time_column: _NameOrPosition | None = None
    """The column of times: a name, a position from 1, or none."""
    type_column: _NameOrPosition | None = None
    """The column of event types: a name, a position from 1, or none."""
    order_column: _NameOrPosition | None = None
    """The column of order or invoice ids: a name, a position from 1, or none."""
    title_column: _NameOrPosition | None = None
    """The column of the items' titles, in a file of ratings or events: a name, a position from 1, or none."""
    price_column: _NameOrPosition | None = None
    """The column with the price of one unit, in a file of events: a name, a position from 1, or none."""
    list_id_column: _NameOrPosition | None = None
    """The column of the lists that led to the events: a name, a position from 1, or none."""
    event_id_column: _NameOrPosition | None = None
    """The column of your own ids of events: a name, a position from 1, or none."""
    user: Id | None = None
    """The one user whose ratings or events these are, for a personal export that has no column of users."""
    event_type: EventType = DEFAULT_EVENT
    """The type of events that the file gives none."""
    known_export: bool | None = None
    """With false, a known export such as Shopify's is read as any other file, with none of its own rules."""
    header: bool | None = None
    """Whether the first row names the columns, where that is not evident."""
    date_order: DateOrder | None = None
    """Whether 03/04/2024 has the day first (dmy) or the month first (mdy)."""
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, where numbers such as 1,250 can be read either way."""
    delimiter: Annotated[str, Field(pattern=r'^[^"\r\n]{1,9}$')] | None = None
    """What separates the cells, such as ; or :: or tab or space."""
    encoding: str | None = None
    """The text encoding, such as utf-8 or cp1252."""
    missing: str | None = None
    """The value that means "not rated" or "not known", such as 99 or -1. With none, every rating is one."""
    layout: Layout | None = None
    """Whether a row is one record (long), part of a matrix or of a block, a whole order (baskets) or one property."""
    sheet: _NameOrPosition | None = None
    """The sheet of a workbook: a name, or a position from 1."""
    range: str | None = None
    """The cells that hold the table, such as A1:K21, or several areas, such as A1:A21,O1:P21."""
    mode: Literal["merge", "snapshot"] = "merge"
    """With `snapshot`, a file of items is the whole catalog: items that are not in it are withdrawn."""
    force: bool = False
    """Take a snapshot even if it would withdraw most of the catalog."""
    strict: bool = False
    """Refuse the file if any row is bad."""
    dry_run: bool = False
    """Read the file and report on it, but store nothing."""

    @field_validator("delimiter")
    @classmethod
    def _spell_out(cls, name: str | None) -> str | None:
        return name and _DELIMITERS.get(name.lower(), name)

    @field_validator("range")
    @classmethod
    def _is_range(cls, corners: str | None) -> str | None:
        area = ":".join([r"\$?[A-Za-z]{1,3}\$?[1-9][0-9]{0,8}"] * 2)
        if corners is not None and not re.fullmatch(rf"{area}(, ?{area}){{0,19}}", corners):
            raise ValueError("expected two corners, such as A1:K21, or several areas, such as A1:A21,O1:P21")
        return corners

    @field_validator("encoding")
    @classmethod
    def _is_text_encoding(cls, name: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), "utf-8" if name is None else name)
        except (LookupError, ValueError):
            raise ValueError("not a known text encoding; try utf-8, utf-16 or cp1252") from None
        return name
