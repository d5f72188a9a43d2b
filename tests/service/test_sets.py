import pytest

from tests.support.client import Dataset


@pytest.fixture(scope="module")
def points(server):
    """Items on a line, at 2, 4, 10 and 16."""
    data = Dataset(server, "points")
    for name, x in zip("abcd", (2, 4, 10, 16), strict=True):
        data.call("PUT", f"/items/{name}", {"attributes": {"x": x}})
    data.load("ratings", "user,item,rating\n=1+1,a,1\n=1+1,b,3\n=1+1,c,4\nu,a,5\nu,c,2\nv,d,1")
    return data


@pytest.mark.parametrize(
    ("items", "others", "linkage", "value"),
    [
        ("abc", "", "mean", 16 / 3),
        ("abc", "", "minimum", 8),
        ("ab", "cd", "single", 6),
        ("ab", "cd", "complete", 14),
        ("ac", "bd", "average", 7),
        ("ac", "bd", "centroid", 4),
    ],
)
def test_linkages_of_a_distance(points, items, others, linkage, value):
    body = {
        "items": list(items),
        "others": list(others) or None,
        "linkage": linkage,
        "measure": "euclidean",
        "on": "attributes",
    }
    assert points.call("POST", "/proximity", body)["value"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("measure", "linkage", "value"),
    [("jaccard", "single", 1), ("jaccard", "complete", 0.5), ("dot", "centroid", 13), ("manhattan", "centroid", 5)],
)
def test_linkages_on_ratings(points, measure, linkage, value):
    body = {"items": ["a", "b"], "others": ["c"], "measure": measure, "linkage": linkage}
    assert points.call("POST", "/proximity", body)["value"] == value


def test_undefined_pairs_are_counted_and_left_out(points):
    reply = points.call("POST", "/proximity", {"items": list("acd"), "measure": "pearson"})
    assert (reply["value"], reply["pairs"], reply["undefined"]) == (-1, 3, 2)
    reply = points.call("POST", "/proximity", {"items": list("ad"), "measure": "pearson"})
    assert (reply["value"], "undefined" in reply["reason"]) == (None, True)


@pytest.mark.parametrize("measure", ["pearson", "adjusted-cosine", "hamming"])
@pytest.mark.parametrize("on", ["ratings", "attributes"])
def test_a_matrix_holds_the_same_figures_as_single_calls(points, measure, on):
    matrix = points.call("POST", "/similarities", {"items": list("cad"), "measure": measure, "on": on})
    single = [[points.get(f"/items/{a}/similarity/{b}", measure=measure, on=on) for b in "cad"] for a in "cad"]
    assert matrix["values"] == [[reply["value"] for reply in row] for row in single]
    assert matrix["overlap"] == [[reply["overlap"] for reply in row] for row in single]


def test_as_csv_an_id_is_no_formula(points):
    body = {"users": ["=1+1", "u", "v"], "measure": "pearson"}
    reply = points.client.post(f"{points.base}/similarities", json=body, headers={"Accept": "text/csv"})
    assert reply.text.splitlines() == ["id,'=1+1,u,v", "'=1+1,1.0,-1.0,", "u,-1.0,1.0,", "v,,,"]
    assert points.send("POST", "/similarities", body, format="csv").text == reply.text
    assert "500" in points.refusal(422, "POST", "/similarities", {"users": ["u"] * 501})
