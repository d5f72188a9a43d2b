"""An index that has followed edits must answer as one that is built afresh."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.engine.data.catalog import Catalog, Item
from app.engine.search import index
from app.engine.search.index import is_indexed, prepare, search

WORDS = ["red", "mug", "mugs", "teapot", "tea", "pot", "blue", "clock", "block"]


def _catalogs(seed):
    chance, catalog, types = random.Random(seed), Catalog(), {"title": "text", "price": "number"}
    for step in range(24):
        types = types | {8: {"kind": "text"}, 16: {"kind": "category"}}.get(step, {})
        edited = chance.sample(range(len(catalog)), min(len(catalog), chance.choice([0, 1, 1, 4])))
        added = range(len(catalog), len(catalog) + (chance.choice([0, 1, 3]) if step else 120))
        names = [name for name in types if name != "price"]
        items = [
            Item(at, f"i{at}", {name: " ".join(chance.sample(WORDS, 2)) for name in names if chance.random() < 0.8})
            for at in [*sorted(edited), *added]
        ]
        yield (catalog := catalog.updated(items, types))


def _answers(catalog):
    everything = np.ones(len(catalog), bool)
    results = (search(catalog, text, everything, 1000, None) for text in ("red mu", "teapot", "clokc", "i12"))
    return [(items.tolist(), scores.tolist()) for items, scores in results]


@pytest.mark.parametrize("seed", range(2))
def test_it_follows_edits_forwards_and_backwards_and_on_many_threads(seed):
    catalogs = list(_catalogs(seed))
    expected = [_answers(Catalog().updated(list(catalog.items), catalog.types)) for catalog in catalogs]
    assert list(map(_answers, catalogs)) == expected
    order = random.Random(seed).sample(range(len(catalogs)), len(catalogs))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(_answers, (catalogs[k] for k in order))) == [expected[k] for k in order]


def test_an_edit_indexes_only_the_items_whose_text_changed(monkeypatch):
    catalog, sizes, segment = next(_catalogs(0)), [], index.Segment
    monkeypatch.setattr(index, "Segment", lambda items, types: sizes.append(len(items)) or segment(items, types))
    assert not is_indexed(catalog)
    _answers(catalog)
    repriced = catalog.items[3]._replace(attributes=catalog.items[3].attributes | {"price": 2})
    catalog = catalog.updated([repriced, Item(5, "i5", {"title": "Zebra"})], catalog.types)
    assert is_indexed(catalog)
    assert search(catalog, "zebra", catalog.listable, 5, None).items.tolist() == [5]
    assert sizes == [120, 1]


def test_searches_leave_large_merges_to_the_background(monkeypatch):
    catalog, sizes, segment = next(_catalogs(0)), [], index.Segment
    prepare(catalog)
    monkeypatch.setattr(index, "Segment", lambda items, types: sizes.append(len(items)) or segment(items, types))
    for at in range(60):
        catalog = catalog.updated([Item(at, f"i{at}", {"title": "Zebra"})], catalog.types)
        assert search(catalog, "zebra", catalog.listable, 99).items.tolist() == list(range(at + 1))
    assert max(sizes) <= index.QUICK_MERGE
    prepare(catalog)
    prepare(catalog)
    assert search(catalog, "zebra", catalog.listable, 99).items.tolist() == list(range(60))
    assert [size for size in sizes if size > index.QUICK_MERGE] == [120]


def test_a_feed_that_changes_every_price_indexes_nothing(monkeypatch):
    items, types = [Item(at, f"i{at}", {"title": "Mug"}) for at in range(1100)], {"title": "text", "price": "number"}
    prepare(catalog := Catalog().updated(items, types))
    monkeypatch.setattr(index, "Segment", None)
    catalog = catalog.updated([item._replace(attributes={"title": "Mug", "price": 2}) for item in items], types)
    assert len(search(catalog, "mug", catalog.listable, 5).items) == 5


def test_an_empty_catalog_has_no_matches():
    assert not len(search(Catalog(), "mugs", np.zeros(0, bool), 5, None).items)
