from tests.service.test_tokens import browser
from tests.support.client import ROMANCE


def genres(data, user, **query):
    return data.ids(f"/users/{user}/segments", by="genres", **query)


def test_segments_follow_the_user_the_filter_and_the_catalog(films):
    assert set(genres(films, "s0", n=2)) == set(genres(films, "r0", filter='id = "jedi"')) == {"SciFi", "Adventure"}
    assert set(genres(films, "s0", n=2, model="item-knn")) == {"SciFi", "Adventure"}
    assert set(genres(films, "r0", n=2)) == {"Romance", "Drama"}
    assert "note" not in films.get("/users/s0/segments", by="genres")
    popular = films.get("/users/new/segments", by="genres")
    assert (len(popular["results"]), "popular" in popular["note"]) == (4, True)
    for film, first in (("jedi", {"Romance", "Drama"}), ("amelie", {"SciFi", "Adventure"})):
        films.rate(f"hates-{film}", film, 1)
        assert set(genres(films, f"hates-{film}", n=2)) == first
    films.call("PUT", "/users/new", {"attributes": {"genres": ["drama"]}})
    assert genres(films, "new")[0] == "Drama"
    films.call("PUT", "/items/shane", {"attributes": {"genres": ["Western"]}})
    for film in ROMANCE:
        films.call("PATCH", f"/items/{film}", {"hidden": True})
    assert set(genres(films, "r0")) == {"SciFi", "Adventure", "Western"}
    empty = films.get("/users/s0/segments", by="genres", filter="year < 0")
    assert (empty["results"], "passes the filter" in empty["note"]) == ([], True)


def test_segments_need_an_attribute_that_groups_items(demo):
    for by, message in [("year", "of type number"), ("title", "of type text"), ("genre", "Did you mean 'genres'")]:
        assert message in demo.refusal(422, "GET", "/users/u1/segments", by=by)
    demo.refusal(404, "GET", "/users/u1/segments", by="genres", model="none")


def test_a_token_gets_its_own_segments_of_public_attributes(data):
    data.with_films().call("PUT", "", {"public_attributes": ["genres"]})
    data.call("PUT", "/items/secret", {"attributes": {"genres": ["Drama", "Secret"], "maker": "a"}, "hidden": True})
    page = browser(data)
    assert genres(page, "s0") == genres(data, "s0")
    page.refusal(403, "GET", "/users/s1/segments", by="genres")
    for query in ({"by": "maker"}, {"by": "year"}, {"by": "genres", "filter": 'maker = "a"'}):
        assert "There is no attribute" in page.refusal(422, "GET", "/users/s0/segments", **query)
    page.refusal(422, "GET", "/users/s0/segments", by="genres", n=101)
    before = page.results("/users/s0/segments", by="genres")
    data.rate("s0", "secret", 5)
    assert page.results("/users/s0/segments", by="genres") == before
