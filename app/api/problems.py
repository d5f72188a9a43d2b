"""Gives each kind of error its HTTP status, and sends it as an RFC 9457 problem document."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import orjson
from fastapi import Request, Response
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from app import errors
from app.errors import Problem
from app.logs import request_id

log = logging.getLogger("likewise")

MEDIA_TYPE = "application/problem+json"
STATUSES: dict[type[Problem], int] = {
    errors.Malformed: 400,
    errors.Unauthenticated: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.TimedOut: 408,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Invalid: 422,
    errors.RateLimited: 429,
    Problem: 500,
    errors.Unavailable: 503,
    errors.DiskFull: 507,
}


class ProblemDocument(TypedDict):
    type: str
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ProblemDocument, "description": "A problem document. Its `detail` names the cause and the remedy."}
}


def status_of(problem: Problem) -> int:
    return next(STATUSES[kind] for kind in type(problem).__mro__ if kind in STATUSES)


def problem_document(status: int, detail: str) -> ProblemDocument:
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def problem_response(problem: Problem) -> Response:
    headers = {}
    if isinstance(problem, errors.TryLater):
        headers["Retry-After"] = str(problem.seconds)
    if isinstance(problem, errors.Unauthenticated):
        headers["WWW-Authenticate"] = "Bearer"
    return _response(status_of(problem), problem.detail, headers)


def _response(status: int, detail: str, headers: Mapping[str, str] | None) -> Response:
    return Response(orjson.dumps(problem_document(status, detail)), status, headers, MEDIA_TYPE)


async def unrouted(request: Request, error: Exception) -> Response:
    """The reply to a request that matches no route."""
    assert isinstance(error, HTTPException)
    details = {
        404: "There is no such route. /docs lists them; percent-encode any / in an id.",
        405: f"This route does not take {request.method}. /docs lists its methods.",
    }
    return _response(error.status_code, details.get(error.status_code, error.detail), error.headers)


async def unexpected(request: Request, error: Exception) -> Response:
    """Logs an error that is not a `Problem`, and returns the reply to its request."""
    if unfit := errors.unfit_processor(error):
        return problem_response(unfit)
    log.error("A request failed", exc_info=error, extra={"method": request.method, "path": request.scope["path"]})
    return problem_response(
        Problem(f"Likewise met an error of its own. Its log has the details, under {request_id.get()}.")
    )
