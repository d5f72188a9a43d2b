"""How much memory the rows of a Parquet file take once they are read. Its footer tells, and Polars does not."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TException, TType
from thrift.transport.TTransport import TMemoryBuffer

# The numbers of fields and constants are those of parquet.thrift.
_ROW_GROUPS = 4
_COLUMNS, _ROWS = 1, 3
_METADATA = 3
_TYPE, _ENCODINGS, _VALUES, _UNPACKED_BYTES = 1, 2, 5, 6
_BYTE_ARRAYS, _SHARED_PREFIXES = (6, 7), 7
_COLUMN: dict[int, Any] = {_TYPE: {}, _ENCODINGS: {}, _VALUES: {}, _UNPACKED_BYTES: {}}
_WANTED = {_ROW_GROUPS: {_ROWS: {}, _COLUMNS: {_METADATA: _COLUMN}}}
_ELEMENT_BYTES = 16


class RowGroup(NamedTuple):
    rows: int
    # Of its text and its lists. Text in a dictionary counts once, since the rows that have it share it.
    size: int
    # Text that is stored as its difference from the row before may take any amount more.
    is_size_known: bool


class _Footer(TCompactProtocol):  # type: ignore[misc]
    # The library skips bytes by reading them as text, and a column's lowest and highest value need not be text.
    readString = TCompactProtocol.readBinary


def row_groups(path: Path) -> list[RowGroup]:
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        file.seek(-8 - length, os.SEEK_END)
        footer = _Footer(TMemoryBuffer(file.read(length)))
    try:
        return list(_measured(_read(footer, TType.STRUCT, _WANTED)[_ROW_GROUPS]))
    except (TException, EOFError, LookupError, TypeError, AssertionError) as error:
        raise ValueError("its footer cannot be read") from error


def _measured(groups: list[dict[int, Any]]) -> Iterator[RowGroup]:
    for group in groups:
        columns = [column[_METADATA] for column in group[_COLUMNS]]
        text = sum(column[_UNPACKED_BYTES] for column in columns if column[_TYPE] in _BYTE_ARRAYS)
        elements = sum(column[_VALUES] - group[_ROWS] for column in columns)
        is_known = not any(_SHARED_PREFIXES in column[_ENCODINGS] for column in columns)
        yield RowGroup(group[_ROWS], text + elements * _ELEMENT_BYTES, is_known)


def _read(footer: Any, type: int, wanted: dict[int, Any]) -> Any:
    """A whole number, a list, or the wanted fields of a structure."""
    if type == TType.LIST:
        element, count = footer.readListBegin()
        values = [_read(footer, element, wanted) for _ in range(count)]
        footer.readListEnd()
        return values
    if type != TType.STRUCT:
        return footer.readI64()
    fields = {}
    footer.readStructBegin()
    while (field := footer.readFieldBegin())[1] != TType.STOP:
        _, type, number = field
        if number in wanted:
            fields[number] = _read(footer, type, wanted[number])
        else:
            footer.skip(type)
        footer.readFieldEnd()
    footer.readStructEnd()
    return fields
