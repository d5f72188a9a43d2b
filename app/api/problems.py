"""Every error leaves as an RFC 9457 problem document."""

from typing import Any

import orjson
from fastapi import Request, Response
from starlette.exceptions import HTTPException
from typing_extensions import TypedDict

from app.errors import Problem, TryLater

MEDIA_TYPE = "application/problem+json"


class ProblemDocument(TypedDict):
    type: str
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ProblemDocument, "description": "A problem document. Its `detail` names the cause and the remedy."}
}


def problem_response(problem: Problem, headers: Any = None) -> Response:
    if isinstance(problem, TryLater):
        headers = {"Retry-After": str(problem.seconds)}
    if problem.status == 401:
        headers = {"WWW-Authenticate": "Bearer"}
    return Response(orjson.dumps(problem.document()), problem.status, headers, MEDIA_TYPE)


async def unrouted(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    details = {
        404: "There is no such route. /docs lists them; percent-encode any / in an id.",
        405: f"This route does not take {request.method}. /docs lists its methods.",
    }
    return problem_response(Problem(details.get(error.status_code, error.detail), error.status_code), error.headers)
