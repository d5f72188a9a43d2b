"""What a text finds, and in which order."""

import numpy as np
import pytest

from app.engine.data.availability import available_at
from app.engine.data.catalog import Catalog, Item
from app.engine.search.index import search

TYPES = {"title": "text", "brand": "category", "tags": "tags", "about": "text", "sku": "id", "page": "link"}
TITLES = """Up in the Air (2009)|Upside Down (2012)|Up (2009)|Hercules (1997)|Talk to Her (2002)|Her (2013)|I.T. (2016)
It Follows (2014)|It (2017)|Matrix Reloaded, The (2003)|Matrix, The (1999)|Misérables, Les (1998)|Walled In (2009)
WALL·E (2008)|Ocean's Eleven (2001)|Seven Samurai (1954)|Seven (a.k.a. Se7en) (1995)|Amazing Spider-Man, The (2012)
Spider-Man (2002)|Them! (1954)|Mummy, The (1999)|Fast & Furious (2009)|Die Hard (1988)|Hard (1998)|Taxi Driver (1976)
Avventura, L' (1960)|L'Atalante (1934)|ALARM CLOCK RED|WALL CLOCK|REGENCY TEACUP AND SAUCER|LUNCH BOX|Mug (red)
Red|Kitchen knife|AA batteries|Smørrebrød|Straße|千と千尋の神隠し|東京タワー|기생충|Брат|$|Lego™ castle|iPhone 15 case
शोले"""
TITLES = TITLES.replace("\n", "|").split("|")


def catalog_of(*attributes, **states):
    items = [Item(k, f"item-{k}", each, **states.get(f"_{k}", {})) for k, each in enumerate(attributes)]
    return Catalog().updated(items, TYPES)


def found(catalog, text, attributes=None):
    return search(catalog, text, catalog.listable, 100, attributes).items.tolist()


@pytest.fixture(scope="module")
def titles():
    catalog = catalog_of(*({"title": title} for title in TITLES))
    return lambda text: [TITLES[item] for item in found(catalog, text)]


FIRST = {
    "Up (2009)": ["up", "UP ", "Up (2009)", "\uff55\uff50"],
    "Her (2013)": ["her"],
    "It (2017)": ["it"],
    "Matrix, The (1999)": ["the matrix", "matrix", "teh matrix", "amtrix", "matrix 1999"],
    "Misérables, Les (1998)": ["les miserables", "mise\u0301rables", "misreab"],
    "WALL·E (2008)": ["wall-e", "walle", "wall e"],
    "Ocean's Eleven (2001)": ["oceans eleven", "ocean\u2019s 'eleven'", "ocean eleven", "eleven oceans"],
    "Seven (a.k.a. Se7en) (1995)": ["seven", "se7en"],
    "Spider-Man (2002)": ["spiderman", "spider man", "spidreman"],
    "Amazing Spider-Man, The (2012)": ["amazing spiderm", "amaz spider"],
    "Mummy, The (1999)": ["the mu"],
    "Fast & Furious (2009)": ["fast and furious", "fast furious"],
    "Hard (1998)": ["hard"],
    "Taxi Driver (1976)": ["taxi rd", "taxixdriver", "taxid", "the taxi driver"],
    "Avventura, L' (1960)": ["l'avventura"],
    "L'Atalante (1934)": ["atalante"],
    "ALARM CLOCK RED": ["alarm clocks", "alram clock", "alarm clcok", "red al"],
    "REGENCY TEACUP AND SAUCER": ["tea cup", "tea cups", "tea cu", "regnecey"],
    "LUNCH BOX": ["lunchbox", "lunchboxes", "boxes"],
    "Red": ["red"],
    "Kitchen knife": ["knives", "k"],
    "AA batteries": ["battery"],
    "Smørrebrød": ["smorrebrod"],
    "Straße": ["STRASSE"],
    "千と千尋の神隠し": ["千尋", "神", "し", "神隠し"],
    "東京タワー": ["東京", "ﾀﾜｰ", "たわー"],
    "기생충": ["기생", "충"],
    "Брат": ["брат"],
    "$": ["$"],
    "Lego™ castle": ["lego"],
    "iPhone 15 case": ["iphone15", "iphone 1"],
    "शोले": ["शोले"],
}


@pytest.mark.parametrize("title", FIRST)
def test_the_meant_title_is_first(titles, title):
    assert {text: titles(text)[:1] for text in FIRST[title]} == {text: [title] for text in FIRST[title]}


def test_only_matches_are_listed(titles):
    assert titles("alarm clock") == ["ALARM CLOCK RED"]
    assert "Them! (1954)" not in titles("the m")
    assert titles("iphone 14") == titles("京都") == titles("alarm zebra") == []


@pytest.mark.parametrize(
    "text", ["", " ", "?!*", "😀", "\ud800", "\0", "x" * 1000, "zq " * 333, "title:up OR (", "\U0010ffff"]
)
def test_odd_text_finds_nothing(titles, text):
    assert titles(text) == []


def test_a_title_counts_most_then_a_tag_then_long_text():
    catalog = catalog_of(
        {"about": "Made of oak."}, {"tags": ["Pine", "Oak"]}, {"title": "Low oak table"}, {"page": "http://x/oak"}
    )
    assert found(catalog, "oak") == [2, 1, 0]


def test_html_is_searched_by_what_it_shows():
    catalog = catalog_of({"about": '<p><strong class="oak">Caf&eacute;</strong> table</p>'}, {"title": "Strong oak"})
    assert found(catalog, "strong") == found(catalog, "oak") == [1]
    assert found(catalog, "cafe table") == [0]


def test_words_may_be_in_different_attributes_and_ids_are_found():
    catalog = catalog_of({"title": "Kettle", "brand": "Acme"}, {"title": "Kettle", "sku": "KT-204/B"}, {"title": 1917})
    assert found(catalog, "acme kettle") == found(catalog, "ITEM-0") == [0]
    assert found(catalog, "kt204b") == found(catalog, "KT-204") == [1]
    assert found(catalog, "1917") == [2]


@pytest.mark.parametrize(
    ("text", "first", "second"),
    [
        ("tea cup", "Green teacup and saucer", "Cup of tea sign"),
        ("hot water", "Big red hot water bottle", "Water, hot or cold"),
        ("rocky 2", "Rocky II (1979)", None),
        ("oceans 12", "Ocean's Twelve (2004)", None),
        ("47 iro", "47 Ronin (2013)", None),
        ("tok s", "Toy Story (1995)", None),
        ("dacu", "Dracula (1931)", "My Life as Dicu"),
    ],
)
def test_phrases_numerals_and_typos_in_short_starts(text, first, second):
    matches = found(catalog_of({"title": second or "Rocky III"}, {"title": first}), text)
    assert matches == [1, 0] if second else matches[0] == 1


def test_a_number_names_a_title_before_an_id_and_an_id_before_longer_ones():
    titles = {"20010": "Heat", "2001": "Lethal Weapon", "7": "Shrek (2001)", "8": "2001: A Space Odyssey (1968)"}
    catalog = Catalog().updated([Item(k, key, {"title": titles[key]}) for k, key in enumerate(titles)], TYPES)
    assert found(catalog, "2001") == [3, 2, 1, 0]


def test_typos_are_left_out_where_enough_items_have_the_word():
    assert found(catalog_of(*[{"title": "Toy horse"}] * 5, {"title": "Toy house"}), "horse") == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("text", ["horse", "hors", "toy horse", "h", "toy", "hourse"])
def test_private_attributes_and_concealed_items_change_no_result(text):
    public = [{"title": "Toy house", "brand": "Morse"}, {"title": "Toy"}]
    secrets = [each | {"about": "horse", "tags": ["toy horse"]} for each in public] + [{"title": "Horse toy"}] * 6
    states = {f"_{k}": {"hidden": True} if k % 2 else {"available_from": 2**62} for k in range(2, 8)}
    plain, secretive = catalog_of(*public), catalog_of(*secrets, **states)
    expected = search(plain, text, plain.listable, 10, None)
    assert len(expected.items)
    np.testing.assert_equal(
        tuple(search(secretive, text, available_at(secretive, None, 0), 10, {"brand"})), tuple(expected)
    )


def test_a_narrow_filter_gives_all_its_matches():
    catalog = catalog_of(*({"title": f"Mug {k}"} for k in range(3000)))
    assert search(catalog, "mu", np.arange(3000) % 1000 == 999, 10, None).items.tolist() == [999, 1999, 2999]
