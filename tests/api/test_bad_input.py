import pytest

from tests.support.client import Dataset

RATE = ("PUT", "/users/a/ratings/y")
GOOD = '{"user": "b", "item": "y", "type": "view"}'


@pytest.fixture(scope="module")
def scaled(server):
    data = Dataset(server, "scaled")
    data.call("PUT", "", {"rating_scale": {"min": 1, "max": 5}})
    data.rate("a", "x", 4)
    return data


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "cause"),
    [
        (*RATE, '{"rating": NaN}', 422, "finite"),
        (*RATE, '{"rating": 1e999}', 422, "finite"),
        (*RATE, '{"rating": true}', 422, "number"),
        (*RATE, '{"rating": 6}', 422, "1 to 5"),
        (*RATE, '{"rating": 4, "tiem": 1}', 422, "Did you mean 'time'"),
        (*RATE, '{"rating": 4, "time": "yesterday"}', 422, "ISO 8601"),
        (*RATE, '{"rating": 4, "time": 1e300}', 422, "ISO 8601"),
        (*RATE, '{"rating": ', 400, "JSON"),
        (*RATE, b"\xff\xfe", 400, "JSON"),
        (*RATE, "", 422, "rating"),
        ("PUT", "/users/%00/ratings/y", '{"rating": 4}', 422, "NUL"),
        ("PUT", "/users/%ff/ratings/y", '{"rating": 4}', 422, "UTF-8"),
        ("PUT", f"/users/{'x' * 257}/ratings/y", '{"rating": 4}', 422, "256"),
        ("POST", "/events", f'[{GOOD}, {{"user": "b", "item": "z", "type": "rating", "value": 9}}]', 422, "1 to 5"),
        ("POST", "/events", f'[{GOOD}, {{"item": "z", "type": "view"}}]', 422, "[1]"),
        ("POST", "/events", '[{"user": "\\ud800", "item": "z", "type": "view"}]', 400, "JSON"),
        ("POST", "/events", GOOD, 422, "array"),
        ("DELETE", "/events", None, 422, "at least one"),
        ("PUT", "/items/y", '{"attributes": {"fine": 1, "price": NaN}}', 422, "price"),
        ("PUT", "/items/y", '{"attributes": {"nested": {"a": 1}}}', 422, "nested"),
        ("PUT", "", '{"rating_scale": {"min": 0, "max": 1}}', 422, "rating 4"),
        ("PUT", "/models/m", '{"algorithm": "svdd"}', 422, "'svd'"),
        ("PUT", "/models/m", '{"algorithm": "svd", "params": {"factor": 2}}', 422, "'factors'"),
        ("PUT", "/models/m", '{"algorithm": "content", "params": {"attributes": ["plot"]}}', 422, "'plot'"),
        ("GET", "/users/a/recommendations?n=1000000", None, 422, "1000"),
        ("GET", "/users/a/recommendations?n=1&n=2", None, 422, "twice"),
        ("GET", "/users/a/recommendations?modle=svd", None, 422, "'model'"),
        ("GET", "/users/a/recommendations?fields=plot", None, 422, "'plot'"),
        ("GET", "/users/a/recommendations?model=nope", None, 404, "item-knn"),
        ("GET", "/users/a/neighbors?measure=person", None, 422, "'pearson'"),
        ("GET", "/users/a/neighbors?measure=dot&model=svd", None, 422, "either"),
        ("GET", "/users/a?verbose=1", None, 422, "verbose"),
        ("GET", "/users/nobody/neighbors", None, 404, "nobody"),
        ("GET", "/nothing", None, 404, "/docs"),
        ("POST", "/imports?kind=ratings&wait=true&strict=true", "user,item,rating\nb,y,4\nb,z,9", 422, "line 3"),
    ],
)
def test_it_is_refused_with_its_cause_and_stores_nothing(scaled, method, path, body, status, cause):
    before = (scaled.get(), scaled.get("/models"))
    assert cause in scaled.refusal(status, method, path, body)
    assert (scaled.get(), scaled.get("/models")) == before


def test_a_refused_or_dry_first_write_creates_no_dataset(data):
    data.refusal(422, "PUT", "/items/x", {"attributes": {"a": {}}})
    data.refusal(422, "POST", "/imports", b"", kind="ratings", wait=True)
    assert data.load("ratings", "user,item,rating\na,x,4", dry_run=True)["stored"] == 1
    data.refusal(404, "GET", "")


def test_a_huge_body_is_refused(scaled):
    assert "limit" in scaled.refusal(413, "POST", "/events", b" " * (16 * 1024**2 + 1))
