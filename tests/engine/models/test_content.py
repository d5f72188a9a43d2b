import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.engine.content.features import words
from app.engine.data.query import Query
from app.engine.pipeline import RankingOptions, recommend
from app.engine.search.words import words_of
from tests.support import loops
from tests.support.states import fitted, interactions, state_of, two_tastes

options = st.fixed_dictionaries(
    {
        "item_norm": st.sampled_from(["none", "l2"]),
        "idf": st.sampled_from(["none", "inverse", "log"]),
        "idf_at": st.sampled_from(["scoring", "vectors"]),
        "rating_weight": st.sampled_from(["none", "raw", "centered"]),
        "aggregate": st.sampled_from(["sum", "mean"]),
        "measure": st.sampled_from(["dot", "cosine", "pearson", "manhattan", "euclidean", "chebyshev"]),
        "half_life_days": st.sampled_from([None, 2]),
        "weights": st.sampled_from([{}, {"f1": 3}]),
    }
)


@given(st.integers(0, 1000), options)
def test_it_agrees_with_a_spreadsheet(seed, params):
    random = np.random.default_rng(seed)
    flags = np.vstack(
        [np.eye(5), (random.random((6, 5)) < 0.4) | np.eye(6, 5, dtype=bool) | np.eye(6, 5, -1, dtype=bool)]
    )
    rated, ratings = [7, 2, 9], random.uniform(1, 5, 3)
    names = [f"f{k}" for k in range(5)]
    rows = [(0, item, "rating", rating) for item, rating in zip(rated, ratings, strict=True)]
    state = state_of(rows, [dict(zip(names, row, strict=True)) for row in flags], dict.fromkeys(names, "flag"))

    df = flags.sum(axis=0)
    idf = {"none": np.ones(5), "inverse": 1 / df, "log": np.log(11 / df)}[params["idf"]]
    vectors = flags * [params["weights"].get(name, 1) for name in names] * (idf if params["idf_at"] == "vectors" else 1)
    if params["item_norm"] == "l2":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    weights = {"none": np.ones(3), "raw": ratings, "centered": ratings - ratings.mean()}[params["rating_weight"]]
    weights = weights * (0.5 ** (np.array([2, 1, 0]) / 2) if params["half_life_days"] else 1)
    profile = weights @ vectors[rated] / (3 if params["aggregate"] == "mean" else 1)
    late = np.sqrt(idf) if params["idf_at"] == "scoring" else 1
    expected = np.array(
        [loops.compare(params["measure"], profile * late, vector * late, gaps=False) or 0 for vector in vectors]
    )

    model = fitted(state, "content", **params)
    sign = 1 if params["measure"] in ("dot", "cosine", "pearson") else -1
    np.testing.assert_allclose(model.user_profile(state.query(0), state).weights, profile, atol=1e-9)
    np.testing.assert_allclose(model.score_all(state.query(0), state), sign * expected, atol=1e-6)


def test_each_type_of_attribute_gives_its_features():
    item = {
        "kind": "film",
        "tags": ["a"],
        "new": True,
        "year": 2000,
        "plot": "The heist, a HEIST",
        "v": [0.5, -2],
        "url": "https://x",
    }
    types = {
        "kind": "category",
        "tags": "tags",
        "new": "flag",
        "year": "number",
        "plot": "text",
        "v": "vector",
        "url": "link",
    }
    state = state_of([], [item, {"year": 1990}], types)
    profile = fitted(state, "content", "textbook").item_profile(0, state)
    expected = {"kind=film": 1, "tags=a": 1, "new": 1, "year": 0.5, "plot:heist": 2, "v[1]": 0.5, "v[2]": -2}
    assert dict(zip(*profile, strict=True)) == expected


def _books(**first):
    """Two hundred books by forty authors, nine in ten of them in English. The first may be described further."""
    books = [
        {"author": f"Author {k % 40}", "language": "en" if k < 180 else "fr", "title": f"word{k} word{k + 1000}"}
        for k in range(200)
    ]
    return [books[0] | first, *books[1:]]


def _similarities(books, **params):
    """Of the first book to each."""
    types = {name: "text" if name.endswith("title") else "category" for name in books[0]}
    state = state_of([], books, types)
    return np.nan_to_num(fitted(state, "content", **params).similar_items(0, state, whole=True).scores)


def test_a_shared_author_counts_for_far_more_than_a_language_that_most_books_have():
    books = _books()
    books[40]["language"] = "fr"
    similarities = _similarities(books)
    assert similarities[40] > 10 * similarities[1] > 0
    without_idf = _similarities(books, idf="none")
    assert without_idf[40] == pytest.approx(without_idf[1])


def test_codes_hardly_change_how_alike_items_are():
    coded = [book | {"sku": f"s{k}", "path": f"/books/{k}"} for k, book in enumerate(_books())]
    assert _similarities(coded)[40] > 0.85 * _similarities(_books())[40]


def test_a_title_that_is_given_twice_counts_once():
    books = _books(title="word1 word7")
    twice = [book | {"original_title": book["title"]} for book in books]
    assert _similarities(books)[7] > 0
    np.testing.assert_allclose(_similarities(twice), _similarities(books), atol=1e-9)


def test_a_category_of_lists_matches_by_its_members():
    similarities = _similarities(_books(author="Author 3, A Translator"))
    assert set(np.argsort(-similarities)[1:6]) == {3, 43, 83, 123, 163}


def test_a_comma_within_a_name_does_not_make_a_list():
    state = state_of([], [{"author": "Austen, Jane"}, {"author": "Smiley, Jane"}], {"author": "category"})
    assert fitted(state, "content").space.names == ["author=Austen, Jane", "author=Smiley, Jane"]


def test_words_in_other_scripts():
    assert words("Amélie's CAFÉ 千尋 किताब") == ["amelie", "cafe", "千", "尋", "किताब"]


@pytest.mark.parametrize("preset", [None, "textbook"])
@pytest.mark.parametrize("as_tags", [False, True])
def test_with_pairs_english_cartoons_and_french_documentaries_do_not_suggest_french_cartoons(preset, as_tags):
    films = (
        [("French", "cartoon")] * 2
        + [("English", "cartoon")] * 4
        + [("French", "documentary")] * 4
        + [("English", "documentary")] * 9
    )
    attributes = [{"tags": list(film)} if as_tags else {"language": film[0], "kind": film[1]} for film in films]
    types = {"tags": "tags"} if as_tags else {"language": "category", "kind": "category"}
    state = state_of([(0, 2, "rating", 5), (0, 6, "rating", 5)], attributes, types)

    def first(n, **params):
        query = state.query(0)
        return {
            films[p.item]
            for p in recommend(
                fitted(state, "content", preset, **params), query, state, RankingOptions(n, 0, query.seen)
            )
        }

    assert first(1) == {("French", "cartoon")}
    assert first(6, pairs=True) == {("English", "cartoon"), ("French", "documentary")}


def test_pairs_grow_with_the_items_and_not_with_the_square_of_the_vocabulary():
    state = state_of([], [{"tags": [f"{item}-{k}" for k in range(100)]} for item in range(200)], {"tags": "tags"})
    assert len(fitted(state, "content", pairs=True).space.names) == 20_000 + 200 * (16 * 15 // 2)


@pytest.mark.parametrize("signal", ["stars", "events"])
def test_in_reverse_a_user_needs_attributes_and_no_history(signal):
    state = two_tastes(signal)
    model = fitted(state, "content", direction="users")
    for parity, side in enumerate(["even", "odd"]):
        newcomer = Query.of(interactions([]), state.policy, attributes={"side": side})
        assert {entry.item % 2 for entry in recommend(model, newcomer, state, RankingOptions(10, 0))} == {parity}
    assert model.score_all(state.query(None), state) is None


@pytest.mark.parametrize(("marked", "plain"), [("Straße", "STRASSE"), ("Łódź", "lodz"), ("كِتَاب", "كتاب")])
def test_words_are_the_same_with_and_without_their_marks_as_in_a_search(marked, plain):
    assert words(marked) == words(plain) == words_of(marked)


def test_a_hebrew_hyphen_is_no_accent():
    parts = ["בית", "משפחה"]
    assert words("\u05be".join(parts)) == parts
