import pytest

from tests.service.test_tokens import browser
from tests.support.client import ROMANCE, SPACE, explained


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_new_user_gets_the_kinds_that_they_name(data, is_trained):
    data.with_films().call("PUT", "", {"public_attributes": ["genres"]})
    if is_trained:
        data.train()
    for name, value, films in [("genres", "Romance", ROMANCE), ("interests", "SciFi", SPACE)]:
        data.call("PUT", "/users/new", {"attributes": {name: [value.lower()]}})
        for caller in (data, browser(data, "new")):
            results = caller.results("/users/new/recommendations", n=4, explain=True)
            assert {result["id"] for result in results} == set(films)
            for result in results:
                assert result["because"] == [{"kind": "feature", "id": f"genres={value}", "title": value}]
                assert explained(result) == pytest.approx(result["score"])
    assert len(data.top("new")) == 8
    data.rate("new", "amelie", 5)
    assert len(set(data.top("new", n=4)) & set(SPACE)) >= 3
    data.call("PUT", "", {"public_attributes": []})
    assert "genres" not in str(browser(data, "new").get("/users/new/recommendations", explain=True))


def test_kinds_take_turns_and_an_item_of_both_leads(data):
    data.with_films()
    data.call("PUT", "/items/scream", {"attributes": {"genres": ["Horror"]}})
    data.call("PATCH", "/items/titanic", {"attributes": {"genres": ["Romance", "SciFi"]}})
    data.call("PUT", "/users/new", {"attributes": {"favorite_genres": ["SciFi", "Romance", "Horror"]}})
    assert data.top("new", n=2) == ["titanic", "scream"]
