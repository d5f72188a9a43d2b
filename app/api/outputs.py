"""A reply as JSON.

A reply can repeat one long text in each of 100,000 results, so its JSON can be far larger than the reply is in memory.
A long one is therefore written as it is sent, and other requests are served in between.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from typing import Any

import orjson
from fastapi import Response
from fastapi.responses import StreamingResponse

MEDIA_TYPE = "application/json"
CHUNK_BYTES = 1024**2
# The members of a reply that have a row for each result, or for each user or item of a model.
TABLES = ("results", "users", "items")
ROWS_AT_ONCE = 20


def json_response(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    if not _is_long(content):
        return Response(_dumps(content), status, headers, MEDIA_TYPE)
    pieces = _pieces(content)
    if len(first := _next_chunk(pieces)) < CHUNK_BYTES:
        return Response(first, status, headers, MEDIA_TYPE)
    return StreamingResponse(_chunks(first, pieces), status, headers, MEDIA_TYPE)


def _dumps(content: Any) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


def _is_long(reply: Any) -> bool:
    if "results" in reply:
        rows = reply["results"]
        return len(rows) > ROWS_AT_ONCE or (len(rows) > 0 and "results" in rows[0])
    return "items" in reply and isinstance(reply["items"], dict)


def _pieces(reply: dict[str, Any]) -> Iterator[bytes]:
    for place, (name, member) in enumerate(reply.items()):
        yield b"%b%b:" % (b"," if place else b"{", _dumps(name))
        if name not in TABLES or not member:
            yield _dumps(member)
        elif isinstance(member, dict):
            for number, (key, row) in enumerate(member.items()):
                yield b"%b%b:%b" % (b"," if number else b"{", _dumps(key), _dumps(row))
            yield b"}"
        else:
            for number, row in enumerate(member):
                yield b"," if number else b"["
                yield from _pieces(row) if _is_long(row) else (_dumps(row),)
            yield b"]"
    yield b"}"


def _next_chunk(pieces: Iterator[bytes]) -> bytes:
    """Joins the next pieces into at least `CHUNK_BYTES`, or into less at the end."""
    chunk = bytearray()
    for piece in pieces:
        chunk += piece
        if len(chunk) >= CHUNK_BYTES:
            break
    return bytes(chunk)


async def _chunks(chunk: bytes, pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk:
        yield chunk
        await asyncio.sleep(0)
        chunk = _next_chunk(pieces)
