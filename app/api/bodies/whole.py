"""A body that is parsed in one step.

Pydantic builds the whole tree before it checks any of it, then an error for each unknown key, and no other thread runs
meanwhile. So the values are counted first, which takes a few passes over the bytes.
"""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from app.errors import Invalid, Malformed, in_words

MAX_JSON_BYTES = 16 * 1024**2
# The fullest request that is valid, 10,000 events with every field, has 70,000.
MAX_JSON_VALUES = 100_000


class BodyReader:
    def __init__(self, annotation: Any, long_lists: bool = False) -> None:
        """With `long_lists`, the numbers and texts in a list are not counted. They are the cheapest to parse."""
        self._adapter: TypeAdapter[Any] = TypeAdapter(annotation)
        self._fields = getattr(annotation, "model_fields", ())
        self._long_lists = long_lists

    def parse(self, text: bytes) -> Any:
        """Parses and checks the body as JSON, whatever its Content-Type, since `curl -d` sends the wrong one."""
        if len(text) > MAX_JSON_VALUES and self._is_crowded(text) and self._is_crowded(_outside_strings(text)):
            counted = "keys, lists and objects" if self._long_lists else "values"
            raise Invalid(
                f"The body has over {MAX_JSON_VALUES:,} {counted}, which is more than this route can take. "
                "/docs gives the limit of each list. Send it in parts."
            )
        try:
            return self._adapter.validate_json(text.removeprefix(b"\xef\xbb\xbf") or b"{}", strict=True)
        except ValidationError as error:
            malformed = error.error_count() == 1 and error.errors(include_input=False)[0]["type"] == "json_invalid"
            raise (Malformed if malformed else Invalid)(in_words(error, "field", self._fields)) from None

    def _is_crowded(self, text: bytes) -> bool:
        """Whether the text may hold too many values, going by the commas, colons and brackets in it."""
        return sum(map(text.count, b":[{" if self._long_lists else b",[{")) > MAX_JSON_VALUES


def _outside_strings(text: bytes) -> bytes:
    """The text without what is in quotes, where a comma or a bracket means nothing."""
    text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    kept, quotes = [], 0
    # In steps, as a list of all of the strings would be as large as the tree.
    for start in range(0, len(text), step := 64 * 1024):
        parts = text[start : start + step].split(b'"')
        kept.append(b"".join(parts[quotes % 2 :: 2]))
        quotes += len(parts) - 1
    return b"".join(kept)
