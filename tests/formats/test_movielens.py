import zipfile

import pytest

from app.errors import Invalid
from app.formats.bundles import open_bundle

U_ITEM = (
    "1|Misérables, Les (1995)|01-Jan-1995||http://example.com/1|0|0|0|0|1|1" + "|0" * 13 + "\n"
    "267|unknown||||1" + "|0" * 18 + "\n"
)


def test_100k(records, interactions):
    rows, _ = records(U_ITEM.encode("latin-1"), name="u.item")
    assert rows.attributes["1"] == {
        "title": "Misérables, Les (1995)",
        "release_date": "1995-01-01T00:00:00Z",
        "imdb_url": "http://example.com/1",
        "genres": ["Children's", "Comedy"],
        "year": 1995,
    }
    assert rows.attributes["267"]["genres"] is None
    users, _ = records("1|24|M|technician|85711\n", "users", name="u.user")
    assert users.attributes == {"1": {"age": 24, "gender": "M", "occupation": "technician", "zip_code": "85711"}}
    assert interactions("196\t242\t3\t881250949\n", name="u.data")[0] == [("196", "242", 3)]


def test_1m(records):
    rows, _ = records("1::2001: A Space Odyssey (1968)::Drama|Sci-Fi\n", name="movies.dat")
    assert rows.attributes["1"] == {
        "title": "2001: A Space Odyssey (1968)",
        "genres": ["Drama", "Sci-Fi"],
        "year": 1968,
    }
    users, _ = records("1::F::1::10::02460\n", "users", name="users.dat")
    assert users.attributes == {"1": {"gender": "F", "age": 1, "occupation": "K-12 student", "zip_code": "02460"}}


def test_latest(records):
    rows, _ = records('movieId,title,genres\r\n1,"Heat, The (2013) ",Crime\r\n2,Babylon 5,(no genres listed)\r\n')
    assert rows.attributes == {
        "1": {"title": "Heat, The (2013)", "genres": ["Crime"], "year": 2013},
        "2": {"title": "Babylon 5", "genres": None, "year": None},
    }
    assert records("movieId,imdbId,tmdbId\n1,0114709,862\n")[0].types == {"imdbId": "id", "tmdbId": "id"}


def test_a_published_file_of_another_kind_is_refused(interactions):
    with pytest.raises(Invalid, match="Import it as items"):
        interactions("1::Toy Story (1995)::Comedy\n", "events", name="movies.dat")


def test_a_folder_gives_items_and_users_first(write, tmp_path):
    for name in ("events.csv", "ratings.csv", "tags.csv", "users.csv", "links.csv", "movies.csv"):
        write("", f"ml/{name}")
    with open_bundle(tmp_path) as files:
        assert [f"{kind} {path.stem}" for kind, path in files] == [
            *("items movies", "items links", "items tags", "users users", "ratings ratings", "events events")
        ]


def test_a_zip_is_unpacked_into_a_folder_of_its_own(tmp_path):
    with zipfile.ZipFile(tmp_path / "ml.zip", "w") as archive:
        for name in ("../u.data", "../u.item", "../README"):
            archive.writestr(name, name)
    with open_bundle(tmp_path / "ml.zip") as files:
        folder = files[0][1].parent
        assert [(kind, path.read_text()) for kind, path in files] == [("items", "../u.item"), ("ratings", "../u.data")]
        assert sorted(path.name for path in folder.iterdir()) == ["u.data", "u.item"]
    assert not folder.exists()


def test_anything_else_is_not_a_bundle(write, tmp_path):
    for path in (write("a,b\n"), tmp_path):
        with pytest.raises(Invalid, match=r"ratings\.csv"), open_bundle(path):
            pass
    write("", "one/u.data")
    write("", "two/ratings.dat")
    with pytest.raises(Invalid, match="one, two"), open_bundle(tmp_path):
        pass
