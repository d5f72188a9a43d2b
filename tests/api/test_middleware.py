import pytest
from fastapi.middleware.gzip import GZipMiddleware
from opentelemetry import trace

from app.service.data import records
from tests.support.client import Dataset, without_list_ids
from tests.support.servers import eventually, running

HISTORY = "/v1/datasets/{dataset}/users/{user}/history"


class Recorder:
    """Reads a request as error trackers do: the route once it has been answered, and any exception."""

    def __init__(self, app, seen):
        self.app, self.seen = app, seen

    async def __call__(self, scope, receive, send):
        error = None
        try:
            await self.app(scope, receive, send)
        except Exception as raised:
            error = type(raised)
            raise
        finally:
            if id_ := dict(scope.get("headers", ())).get(b"x-request-id"):
                self.seen[id_.decode()] = (getattr(scope.get("route"), "path", None), error)


@pytest.fixture(scope="module")
def seen():
    return {}


@pytest.fixture(scope="module")
def films(tmp_path_factory, seen):
    def extend(app):
        app.add_middleware(GZipMiddleware, minimum_size=1)
        app.add_middleware(Recorder, seen)

        @app.middleware("http")
        async def sign(request, call_next):
            response = await call_next(request)
            response.headers["X-Signed"] = "yes"
            return response

    with running(home=tmp_path_factory.mktemp("home"), auto_train=False, extend=extend) as client:
        yield Dataset(client, "films").with_films()


@pytest.mark.parametrize("path", ["/users/s0/recommendations", "/items/jedi", "/exports/ratings", "/no/such/route"])
def test_added_middleware_can_change_any_reply(films, path):
    plain, zipped = (films.client.get(films.base + path, headers={"Accept-Encoding": e}) for e in ("identity", "gzip"))
    assert (zipped.headers["content-encoding"], zipped.headers["x-signed"]) == ("gzip", "yes")
    assert ("content-encoding" in plain.headers, without_list_ids(plain.content)) == (
        False,
        without_list_ids(zipped.content),
    )


def test_added_middleware_sees_routes_refusals_and_errors(films, seen, monkeypatch):
    def observed(name, path, **headers):
        reply = films.client.get(films.base + path, headers={"X-Request-Id": name, **headers})
        return reply.status_code, *eventually(lambda: seen.get(name))

    assert observed("answered", "/users/s0/history") == (200, HISTORY, None)
    assert observed("slash", "/users/a%2Fb/history") == (404, HISTORY, None)
    assert observed("refused", "/users/s0/history", Authorization="Bearer wrong") == (401, None, None)
    monkeypatch.setattr(records, "history", lambda *_: 1 / 0)
    assert observed("failed", "/users/s0/history") == (500, HISTORY, ZeroDivisionError)


def test_head_is_answered_like_get_and_checks_the_key(films):
    for path in ("/items/jedi", "/exports/ratings"):
        assert films.send("HEAD", path).status_code == 200
        assert films.client.head(films.base + path, headers={"Authorization": "Bearer wrong"}).status_code == 401


def test_fastapis_own_telemetry_names_the_route(tmp_path, monkeypatch):
    names = []

    class Span(trace.NonRecordingSpan):
        def update_name(self, name):
            names.append(name)

    class Tracing(trace.NoOpTracer, trace.TracerProvider):
        def get_tracer(self, *_, **__):
            return self

        def start_span(self, *_, **__):
            return Span(trace.INVALID_SPAN_CONTEXT)

    monkeypatch.setattr(trace, "get_tracer_provider", Tracing)
    with running(home=tmp_path, auto_train=False) as client:
        (data := Dataset(client, "d")).rate("a/b", "x", 5)
        assert data.history("a/b") == [("x", "rating", 5)]
    assert f"GET {HISTORY}" in names
