"""A catalog that has followed edits must equal one that is built afresh, and leave its earlier states as they were."""

import random
from types import SimpleNamespace

import numpy as np
import pytest

from app.engine.data import catalog as catalogs
from app.engine.data import persistent
from app.engine.data.availability import available_at
from app.engine.data.catalog import Catalog, Item
from app.engine.data.columns import column
from app.engine.data.filters import matching
from app.values import iso
from tests.support.states import fitted, state_of

TYPES = {"kind": "category", "tags": "tags", "price": "number", "new": "flag", "at": "time", "title": "text"}
CHOICES = {
    "kind": ["a", "a", "a", "b", "c"],
    "tags": [["x"], ["x", "y"], ["y", "z"], ["z", "x", "y"]],
    "price": [0, 1, 2.5, 2**60, 2**60 + 1],
    "new": [True, False],
    "at": [iso(10**15), iso(2 * 10**15)],
    "title": ["Red mug", "red TEAPOT", "Blue mug"],
}
FILTERS = {
    'kind = "a"': lambda given: given.get("kind") == "a",
    'tags IN ["y", "z"]': lambda given: bool({"y", "z"} & set(given.get("tags", ()))),
    'tags != "x"': lambda given: "x" not in given.get("tags", ()),
    "price < 2": lambda given: given.get("price", 2) < 2,
    f"price = {2**60 + 1}": lambda given: given.get("price") == 2**60 + 1,
    "new = false": lambda given: given.get("new") is False,
    'at > "2020-01-01"': lambda given: given.get("at") == CHOICES["at"][1],
    "title IS MISSING": lambda given: "title" not in given,
}


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(persistent, "PAGE_SIZE", 8)
    monkeypatch.setattr(persistent, "MAX_RECENT", 3)
    monkeypatch.setattr(catalogs, "MIN_LINEAGE_EDITS", 60)


def _item(chance, position, version, before):
    attributes = {name: chance.choice(values) for name, values in CHOICES.items() if chance.random() < 0.8}
    if before and chance.random() < 0.5:
        attributes = before.attributes | chance.choice([{}, {"price": chance.choice(CHOICES["price"])}])
    flags = (chance.random() < 0.15 for _ in range(3))
    times = (chance.randrange(10) if chance.random() < 0.02 else None for _ in range(2))
    return Item(position, f"i{position}", attributes, *flags, *times, version, position // 2, chance.randrange(10))


def _history(seed):
    """Catalogs that each follow from the one before, with the items that they should hold."""
    chance, catalog, items = random.Random(seed), Catalog(), {}
    for version in range(1, 40):
        edited = chance.sample(range(len(items)), min(len(items), chance.choice([0, 1, 1, 6])))
        added = range(len(items), len(items) + (50 if version == 1 else chance.choice([0, 0, 1, 9])))
        changed = {at: _item(chance, at, version, items.get(at)) for at in [*sorted(edited), *added]}
        catalog, items = catalog.updated(list(changed.values()), TYPES), items | changed
        yield catalog, list(items.values())


def _check(catalog, items):
    afresh = Catalog().updated(items, TYPES)
    assert list(catalog.items) == [catalog.items[k] for k in range(len(catalog))] == items
    assert dict(catalog.index) == {item.key: item.position for item in items}
    assert f"i{len(items)}" not in catalog.index
    for name, value in vars(afresh).items():
        if name not in ("items", "lineage", "edits", "origin", "all_edits"):
            np.testing.assert_equal(getattr(catalog, name), value, err_msg=name)
    assert available_at(catalog, None, 5).tolist() == [
        not (i.hidden or i.withdrawn or i.deleted) and (i.available_from or 0) <= 5 and i.expires_at not in range(6)
        for i in items
    ]
    for text, holds in FILTERS.items():
        assert matching(text, catalog, 0).tolist() == [holds(item.attributes) for item in items], text
    assert np.flatnonzero(matching('id = "i70"', catalog, 0)).tolist() == [70][: len(items) > 70]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.usefixtures("small_pages")
def test_an_updated_catalog_equals_one_built_afresh_and_earlier_ones_stay_as_they_were(seed):
    chance, earlier = random.Random(seed), []
    for latest in _history(seed):
        earlier.append(latest)
        _check(*latest)
        _check(*chance.choice(earlier[-6:]))


@pytest.mark.parametrize("seed", range(3))
def test_content_vectors_follow_edits(seed):
    chance, history = random.Random(seed), list(_history(seed))
    model = fitted(state_of([], [item.attributes for item in history[0][1]], TYPES), "content")
    for catalog, items in history:
        expected = model.space.vectors([item.attributes for item in items], TYPES).toarray()
        vectors, scored = model.item_vectors(catalog)
        np.testing.assert_allclose(vectors.toarray(), expected, atol=1e-12)
        np.testing.assert_allclose(scored.squares, np.square(expected).sum(axis=1), atol=1e-12)
        cosines = model.cosines(SimpleNamespace(catalog=catalog), everything := np.arange(len(items)), everything)
        np.testing.assert_allclose(cosines.diagonal(), expected.any(axis=1), atol=1e-12)
    # A request with an older catalog gets the vectors of its own items, as they are now.
    older, items = chance.choice(history)
    np.testing.assert_allclose(model.item_vectors(older)[0].toarray(), expected[: len(items)], atol=1e-12)


def test_after_an_edit_a_filter_reads_only_the_edited_item():
    read = set()

    class Watched(dict):
        def get(self, name):
            read.add(self["number"])
            return super().get(name)

    items = [Item(k, f"i{k}", Watched(number=k, kind="a")) for k in range(3000)]
    before = Catalog().updated(items, {"number": "number", "kind": "category"})
    numbers = column(before, "number").numbers
    assert matching('kind = "a"', before, 0).all()
    read.clear()
    after = before.updated([items[7]._replace(attributes=Watched(number=7, kind="b"))], before.types)
    assert np.flatnonzero(matching('kind = "b"', after, 0)).tolist() == [7]
    assert column(after, "number").numbers is numbers
    assert read == {7}


def test_a_column_follows_a_change_of_type():
    before = Catalog().updated([Item(0, "a", {"size": "42"})], {"size": "category"})
    assert matching("size = 42", before, 0).all()
    after = before.updated([Item(0, "a", {"size": 42})], {"size": "number"})
    assert matching("size > 41", after, 0).all()
    assert matching("size = 42", before, 0).all()
