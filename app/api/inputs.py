"""A request's path and query as checked values, and its body as bytes."""

import asyncio
from collections.abc import AsyncIterator
from functools import lru_cache
from typing import Any, get_origin
from urllib.parse import parse_qsl, unquote_to_bytes

from fastapi import Request
from pydantic import BaseModel, TypeAdapter, ValidationError

from app.errors import Invalid, Malformed, TimedOut, TooLarge, in_words

SILENCE_SECONDS = 30


async def limited_body(request: Request, limit: int) -> AsyncIterator[bytes]:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit)
    size, more = 0, True
    while more:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                message = await request.receive()
        except TimeoutError:
            raise TimedOut(f"No part of the body came for {SILENCE_SECONDS} seconds. Nothing was stored.") from None
        if message["type"] == "http.disconnect":
            raise Malformed("The request ended before its body did. Nothing was stored.")
        chunk, more = message.get("body", b""), message.get("more_body", False)
        if (size := size + len(chunk)) > limit:
            raise _too_large(limit)
        yield chunk


def _too_large(limit: int) -> TooLarge:
    return TooLarge(f"The body is over the limit of {limit:,} bytes. Send it in parts.")


class QueryReader:
    def __init__(self, model: type[BaseModel]) -> None:
        self._model = model
        self._repeatable = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is list}
        self._remembered = lru_cache(maxsize=64)(self._parse)

    def parse(self, text: bytes) -> BaseModel:
        """The checked query. Short ones are cached and shared between requests, so the result must not be changed."""
        return self._remembered(text) if len(text) < 500 else self._parse(text)

    def _parse(self, text: bytes) -> BaseModel:
        values: dict[str, Any] = {}
        try:
            for name, value in parse_qsl(text.decode(), keep_blank_values=True, errors="strict"):
                if name in self._repeatable:
                    values.setdefault(name, []).append(value)
                elif values.setdefault(name, value) != value:
                    raise Invalid(f"The query parameter {name!r} is given twice. Give it once.")
            return self._model.model_validate(values)
        except UnicodeDecodeError:
            raise Invalid("The query is not percent-encoded UTF-8.") from None
        except ValidationError as error:
            raise Invalid(in_words(error, "query parameter", self._model.model_fields)) from None


def _decoded(raw: str) -> str:
    return unquote_to_bytes(raw.encode("latin-1")).decode()


def path_value(name: str, adapter: TypeAdapter[Any], raw: str) -> Any:
    try:
        return adapter.validator.validate_python(raw if raw.isascii() and "%" not in raw else _decoded(raw))
    except UnicodeDecodeError:
        raise Invalid(f"The {name} in the path is not percent-encoded UTF-8.") from None
    except ValidationError as error:
        raise Invalid(f"The {name} in the path is not valid: {in_words(error, name)}") from None
