from tests.service.test_tokens import browser
from tests.support.client import ROMANCE, SPACE


def passing(data, text):
    return set(data.top("nobody", filter=text))


def test_a_value_in_another_case_matches_until_an_item_has_it_exactly(data):
    data.with_films()
    assert passing(data, 'genres = "scifi"') == passing(data, 'NOT genres IN ["ROMANCE"]') == set(SPACE)
    assert passing(data, 'genres != "scifi"') == set(ROMANCE)
    assert passing(data, 'id = "JEDI"') == set()
    data.call("PUT", "/items/dune", {"attributes": {"genres": ["scifi"]}, "hidden": True})
    assert passing(data, 'genres = "scifi"') == set(SPACE)
    data.call("PATCH", "/items/dune", {"hidden": False})
    assert (passing(data, 'genres = "scifi"'), passing(data, 'genres = "SciFi"')) == ({"dune"}, set(SPACE))
    assert passing(data, 'genres = "SCIFI"') == {"dune", *SPACE}


def test_filters_read_when_an_item_is_available(data):
    data.with_films()
    assert passing(data, "available_from < now") == set()
    data.call("PATCH", "/items/jedi", {"available_from": "2020-01-01", "expires_at": "2999-01-01"})
    data.call("PATCH", "/items/alien", {"available_from": "2001-01-01"})
    assert passing(data, 'available_from > "2010-01-01"') == passing(data, "expires_at > now + 30d") == {"jedi"}
    assert passing(data, "available_from < now - 30d") == {"jedi", "alien"}
    shadowing = ("PATCH", "/items/amelie", {"attributes": {"available_from": "our shop"}})
    data.call("PUT", "", {"filter": "NOT available_from > now - 1d"})
    assert "which the dataset filters on" in data.refusal(422, *shadowing)
    data.call("PUT", "", {"filter": None})
    data.call(*shadowing)
    assert passing(data, 'available_from = "our shop"') == {"amelie"}


def test_a_token_filters_by_release_and_by_expiry_only_if_that_is_public(data):
    data.with_films().call("PUT", "", {"public_attributes": []})
    data.call("PATCH", "/items/jedi", {"available_from": "2020-01-01", "expires_at": "2999-01-01"})
    page = browser(data, "nobody")
    assert passing(page, "available_from < now") == {"jedi"}
    assert "no attribute" in page.refusal(422, "GET", "/users/nobody/recommendations", filter="expires_at > now")
    data.call("PUT", "", {"public_attributes": ["expires_at"]})
    assert passing(page, "expires_at > now") == {"jedi"}
