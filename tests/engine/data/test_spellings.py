import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.engine.data.catalog import Catalog, Item
from app.engine.data.filters import matching
from app.engine.data.memberships import memberships

TYPES = {"kind": "category", "tags": "tags", "sku": "id"}


def passing(text, catalog):
    return np.flatnonzero(matching(text, catalog, 0)).tolist()


@pytest.mark.parametrize(
    ("stored", "written", "is_same"),
    [
        ("Horror", "hORROR", True),
        ("horror", "Horror", True),
        ("Cafe\u0301", "CAF\u00c9", True),
        ("Stra\u00dfe", "STRASSE", True),
        ("\u0130zmir", "izmir", True),
        ("\uff34\uff36", "tv", True),
        ("Caf\u00e9", "cafe", False),
    ],
)
def test_which_spellings_are_the_same(stored, written, is_same):
    catalog = Catalog().updated([Item(0, stored, {"kind": stored, "sku": stored}), Item(1, "other", {})], TYPES)
    assert passing(f'kind = "{written}"', catalog) == ([0] if is_same else [])
    assert passing(f'kind != "{written}"', catalog) == ([1] if is_same else [0, 1])
    assert passing(f'sku = "{written}" OR id = "{written}"', catalog) == []


WORDS = ["ab", "Ab", "AB", "c", "C"]


@given(
    st.lists(st.tuples(st.integers(0, 5), st.lists(st.sampled_from(WORDS), unique=True), st.booleans()), max_size=12)
)
def test_spellings_and_memberships_follow_edits_forwards_and_back(edits):
    catalogs = [Catalog(TYPES)]
    for position, tags, hidden in edits:
        position = min(position, len(catalogs[-1]))
        item = Item(position, f"i{position}", {"tags": tags} if tags else {}, hidden)
        catalogs.append(catalogs[-1].updated([item], TYPES))
    for catalog in [*catalogs, *catalogs[::-2]]:
        held = [item.attributes.get("tags", []) for item in catalog.items]
        shown = {tag for item, tags in zip(catalog.items, held, strict=True) if not item.hidden for tag in tags}
        for word in WORDS:
            meant = {word} if word in shown else {each for each in WORDS if each.lower() == word.lower()}
            assert passing(f'tags = "{word}"', catalog) == [k for k, tags in enumerate(held) if meant & set(tags)]
        groups = memberships(catalog, "tags")
        assert [set(groups.values.take(row.nonzero()[0])) for row in groups.matrix.toarray()] == list(map(set, held))
