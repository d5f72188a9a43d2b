from pathlib import Path

import pytest

from app.data.simulate import DATA_FOLDER, read_csv, write_demo_files


def column(file_name: str, name: str) -> list[str]:
    return [row[name] for row in read_csv(DATA_FOLDER / file_name)]


def user_film_pairs(file_name: str) -> list[tuple[str, str]]:
    return [(row["user_id"], row["item_id"]) for row in read_csv(DATA_FOLDER / file_name)]


def test_simulator_reproduces_the_committed_files(tmp_path: Path) -> None:
    write_demo_files(tmp_path)

    written = sorted(path.name for path in tmp_path.iterdir())
    assert written == ["events.csv", "ratings.csv", "users.csv"]
    stale = [name for name in written if (tmp_path / name).read_bytes() != (DATA_FOLDER / name).read_bytes()]
    assert not stale, "Run `python data/simulate.py` and commit the result."


@pytest.mark.parametrize(("file_name", "id_column"), [("items.csv", "item_id"), ("users.csv", "user_id")])
def test_ids_are_unique(file_name: str, id_column: str) -> None:
    ids = column(file_name, id_column)
    assert len(ids) == len(set(ids))


def test_every_film_has_one_row_of_traits() -> None:
    assert sorted(column("traits.csv", "item_id")) == sorted(column("items.csv", "item_id"))


@pytest.mark.parametrize("file_name", ["ratings.csv", "events.csv"])
def test_history_refers_to_known_films_and_users(file_name: str) -> None:
    assert set(column(file_name, "item_id")) <= set(column("items.csv", "item_id"))
    assert set(column(file_name, "user_id")) <= set(column("users.csv", "user_id"))


def test_a_user_has_at_most_one_rating_or_event_per_film() -> None:
    pairs = user_film_pairs("ratings.csv") + user_film_pairs("events.csv")
    assert len(pairs) == len(set(pairs))


def test_only_the_three_newcomers_have_no_history() -> None:
    active = set(column("ratings.csv", "user_id") + column("events.csv", "user_id"))
    assert set(column("users.csv", "user_id")) - active == {"u601", "u602", "u603"}


def test_u1_loved_two_star_wars_films_and_has_not_met_the_third() -> None:
    stars = {row["item_id"]: row["rating"] for row in read_csv(DATA_FOLDER / "ratings.csv") if row["user_id"] == "u1"}
    assert stars["star-wars"] == stars["the-empire-strikes-back"] == "5"
    assert ("u1", "return-of-the-jedi") not in user_film_pairs("ratings.csv") + user_film_pairs("events.csv")
