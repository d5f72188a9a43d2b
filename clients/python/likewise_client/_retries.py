"""Which failed calls are made again, and when."""

import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from likewise_client.errors import LikewiseError, NoReply

FIRST_BACKOFF_SECONDS = 0.25
# Besides any GET, these store the same however often they are sent. They are named by their `operationId`.
REPEATABLE = {
    "create_token",
    "patch_item",
    "patch_user",
    "predict",
    "preview_file",
    "proximity",
    "put_dataset",
    "put_item",
    "put_rating",
    "put_scenario",
    "put_user",
    "recommend",
    "recommend_in_bulk",
    "recommend_page",
    "similarity_matrix",
    "undo_import",
}
# The time that these take grows with the data, so their replies are awaited without limit.
SLOW = {"delete_dataset", "export", "import_file", "preview_file", "put_factors", "undo_import"}


def is_repeatable(operation: str, method: str, body: Any) -> bool:
    if operation == "add_events" and isinstance(body, list | tuple):
        return all(event.get("id") is not None for event in body)
    return method == "GET" or operation in REPEATABLE


def may_retry(error: LikewiseError, repeatable: bool) -> bool:
    never_left = isinstance(error.__cause__, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout)
    if never_left or error.status == 429:
        return True
    # Even after a 503 a write may have been stored, if the database went away while it committed.
    return repeatable and (isinstance(error, NoReply) or error.status == 408 or error.status >= 500)


def pause(error: LikewiseError, failures: int) -> float:
    return error.retry_after + FIRST_BACKOFF_SECONDS * 2.0 ** min(failures, 6) * random.uniform(0.5, 1.5)


def error_of(response: httpx.Response) -> LikewiseError:
    problem = {}
    # A proxy's error page is no problem document.
    with suppress(ValueError, TypeError):
        problem = dict(response.json())
    detail = problem.get("detail") or f"The server answered {response.status_code} {response.reason_phrase}."
    return LikewiseError(str(detail), response.status_code, problem, _seconds(response.headers.get("Retry-After", "0")))


def _seconds(retry_after: str) -> float:
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0
