"""A body of factors, which is too large to parse in one step.

Runs of rows are cut out of its two tables and parsed one run at a time, so that other requests are served in between.
What is left is a small document of the same form, which has the last row of each table and anything that is amiss.
"""

import re
from array import array
from typing import Annotated, Any

from pydantic import Field

from app.api.bodies.whole import MAX_JSON_BYTES, BodyReader
from app.errors import Invalid, Malformed
from app.service.models.factors import MAX_UPLOADED_ROWS, FactorsBody, Row
from app.values import Id, Side

# A run this short is under the limit on values, since each value takes two bytes.
RUN_BYTES = 128 * 1024
_TABLE = re.compile(rb'"(users|items)"\s*+:\s*+\{')
# Rows of the form `"id": [...],` that another row follows. The parser checks what is in the brackets.
_RUN = re.compile(rb'(?:\s*+"(?:[^"\\]++|\\.)*+"\s*+:\s*+\[[^\]]*+\]\s*+,(?=\s*+"))++')


class FactorsReader:
    def __init__(self) -> None:
        self._whole = BodyReader(FactorsBody)
        self._run = BodyReader(dict[Side, Annotated[dict[Id, Row], Field(fail_fast=True)]])

    def parse(self, text: bytes) -> Any:
        if len(text) <= RUN_BYTES:
            return self._whole.parse(text)
        try:
            return self._in_runs(text)
        except Malformed as problem:
            # The place is one in the piece that was parsed, and would mislead.
            raise Malformed(re.sub(r" at line \d+ column \d+", "", problem.detail)) from None

    def _in_runs(self, text: bytes) -> FactorsBody:
        tables: dict[str, dict[str, Any]] = {"users": {}, "items": {}}
        rest, position = b"", 0
        for _ in range(len(tables)):
            if table := _TABLE.search(text, position, position + MAX_JSON_BYTES):
                rest += text[position : table.end()]
                position = self._read_table(text, table.end(), table[1].decode(), tables)
        if len(rest) + len(text) - position > MAX_JSON_BYTES:
            raise Invalid(
                f'Over {MAX_JSON_BYTES:,} bytes of the body are not rows of the form "id": [numbers] in `users` or '
                f"`items`. Check it from byte {position:,} on."
            )
        body: FactorsBody = self._whole.parse(rest + text[position:])
        for side, rows in tables.items():
            rows.update(getattr(body, side))
        _require_room(tables)
        body = body.model_copy(update=tables)
        try:
            body.require_equal_rows()
        except ValueError as error:
            raise Invalid(f"{error}.") from None
        return body

    def _read_table(self, text: bytes, position: int, side: str, tables: dict[str, dict[str, Any]]) -> int:
        """Parses runs of one table's rows into `tables`, and returns the position after the last run."""
        while run := _RUN.match(text, position, position + RUN_BYTES):
            rows = self._run.parse(b'{"%b":{%b}}' % (side.encode(), run[0][:-1]))[side]
            # An array takes a quarter of the memory of a list.
            tables[side].update((key, array("d", row)) for key, row in rows.items())
            _require_room(tables)
            position = run.end()
        return position


def _require_room(tables: dict[str, dict[str, Any]]) -> None:
    if sum(map(len, tables.values())) > MAX_UPLOADED_ROWS:
        raise Invalid(
            f"A body has factors of at most {MAX_UPLOADED_ROWS:,} users and items. Use `likewise factors import`."
        )
