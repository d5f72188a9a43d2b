"""Simulate the demo's users, ratings and events. `python data/simulate.py` rewrites the three files."""

import csv
import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

DATA_FOLDER = Path(__file__).parent
SEED = 1977
USERS_WITH_HISTORY = 600
DAY = 86_400
FIRST_SECOND = 1_704_067_200  # 2024-01-01 00:00:00 UTC
LAST_SECOND = 1_767_225_599  # 2025-12-31 23:59:59 UTC
AUDIENCE_BY_FAME = {1: 1.0, 2: 2.0, 3: 4.0, 4: 8.0, 5: 16.0}

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Film:
    item_id: str
    year: int
    genres: tuple[str, ...]
    director: str
    audience: float
    quality: float
    niche: str
    series: str


@dataclass(frozen=True)
class TasteGroup:
    share: float
    niches: tuple[str, ...]
    genres: tuple[str, ...]
    typical_age: int
    occupations: tuple[str, ...]


@dataclass(frozen=True)
class User:
    user_id: str
    age: int
    occupation: str
    affinity: dict[Film, float]  # From 0 (no interest) to about 1 (just their kind of film).


class Rating(NamedTuple):
    film: Film
    stars: float
    timestamp: int


SCIENCE_FICTION = TasteGroup(4, ("space", "dystopia"), ("Sci-Fi",), 34, ("engineer", "programmer", "scientist"))
TASTE_GROUPS = (
    SCIENCE_FICTION,
    TasteGroup(3, ("superhero", "action", "adventure"), ("Action",), 27, ("student", "technician", "salesperson")),
    TasteGroup(2, ("fantasy", "adventure"), ("Fantasy", "Adventure"), 24, ("student", "designer")),
    TasteGroup(3, ("pixar", "family"), ("Animation", "Family"), 37, ("teacher", "homemaker", "nurse")),
    TasteGroup(1, ("anime",), ("Animation", "Fantasy"), 25, ("student", "artist", "programmer")),
    TasteGroup(3, ("gangster", "caper", "suspense"), ("Crime",), 42, ("lawyer", "manager", "salesperson")),
    TasteGroup(2, ("horror", "suspense"), ("Horror",), 25, ("student", "technician", "artist")),
    TasteGroup(3, ("romance", "musical"), ("Romance",), 36, ("nurse", "marketer", "teacher")),
    TasteGroup(2, ("comedy", "indie"), ("Comedy",), 30, ("marketer", "student", "salesperson")),
    TasteGroup(2, ("world", "indie"), ("Drama",), 40, ("artist", "writer", "designer")),
    TasteGroup(2, ("classic", "western"), ("Western", "Mystery"), 63, ("retired", "librarian", "writer")),
    TasteGroup(2, ("war", "drama"), ("History", "War", "Drama"), 53, ("manager", "doctor", "retired")),
)

# Fixed, so that examples can rely on u1: a science-fiction fan who has yet to see Return of the Jedi.
SHOWCASE_STARS = {
    "the-matrix": 5.0,
    "blade-runner": 4.5,
    "alien": 4.5,
    "notting-hill": 1.5,
    "2001-a-space-odyssey": 4.0,
    "the-terminator": 4.5,
    "interstellar": 4.5,
    "arrival": 4.0,
    "armageddon": 2.5,
    "back-to-the-future": 4.0,
    "the-notebook": 1.0,
    "inception": 4.5,
    "the-martian": 4.0,
    "forrest-gump": 3.0,
    "ex-machina": 4.0,
    "dune": 4.5,
    "raiders-of-the-lost-ark": 4.0,
    "aliens": 4.0,
    "star-wars": 5.0,
    "the-empire-strikes-back": 5.0,
}
SHOWCASE_UNSEEN = "return-of-the-jedi"
NEWCOMERS = ((29, "engineer"), (38, "nurse"), (68, "retired"))


class Dice:
    """Draws built on `random()` alone: the one method whose sequence Python keeps across versions."""

    def __init__(self, seed: int) -> None:
        self.fraction = random.Random(seed).random

    def chance(self, probability: float) -> bool:
        return self.fraction() < probability

    def between(self, low: int, high: int) -> int:
        return low + int(self.fraction() * (high - low + 1))

    def noise(self, deviation: float) -> float:
        """Roughly normal, without the logarithms whose last digit varies by platform."""
        return (self.fraction() + self.fraction() + self.fraction() - 1.5) * 2 * deviation

    def pick(self, options: Sequence[T]) -> T:
        return options[self.between(0, len(options) - 1)]

    def pick_weighted(self, weights: dict[T, float]) -> T:
        # Whole tickets, because sum() rounds floats differently from Python 3.12 on.
        tickets = {option: 1 + int(weight * 10_000) for option, weight in weights.items()}
        remaining = self.between(1, sum(tickets.values()))
        for option, count in tickets.items():
            remaining -= count
            if remaining <= 0:
                return option
        raise ValueError("There is nothing to pick from.")


def read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def load_films() -> list[Film]:
    traits = {row["item_id"]: row for row in read_csv(DATA_FOLDER / "traits.csv")}
    rows = [item | traits[item["item_id"]] for item in read_csv(DATA_FOLDER / "items.csv")]
    return [
        Film(
            item_id=row["item_id"],
            year=int(row["year"]),
            genres=tuple(row["genres"].split("|")),
            director=row["director"],
            audience=AUDIENCE_BY_FAME[int(row["fame"])],
            quality=float(row["quality"]),
            niche=row["niche"],
            series=row["series"],
        )
        for row in rows
    ]


def find_sequels(films: Sequence[Film]) -> dict[Film, Film]:
    sequels: dict[Film, Film] = {}
    latest: dict[str, Film] = {}
    for film in sorted(films, key=lambda film: film.year):
        if film.series in latest:
            sequels[latest[film.series]] = film
        if film.series:
            latest[film.series] = film
    return sequels


def invent_user(dice: Dice, user_id: str, films: Sequence[Film]) -> User:
    shares = {group: group.share for group in TASTE_GROUPS}
    main_group = dice.pick_weighted(shares)
    interests = [(main_group, 1.0), (dice.pick_weighted(shares), 0.75), (dice.pick_weighted(shares), 0.4)]

    age = max(18, round(main_group.typical_age + dice.noise(7)))
    occupation = dice.pick((main_group if dice.chance(0.8) else dice.pick(TASTE_GROUPS)).occupations)
    if (occupation == "retired" and age < 60) or (occupation == "student" and age > 32):
        occupation = "clerk"
    if age < 23:
        occupation = "student"

    affinity = dict.fromkeys(films, 0.0)
    for group, strength in interests:
        favourite_niche = dice.pick(group.niches)
        for film in films:
            fit = (
                0.4 * (film.niche in group.niches)
                + 0.25 * (film.niche == favourite_niche)
                + 0.3 * any(genre in group.genres for genre in film.genres)
            )
            affinity[film] = max(affinity[film], strength * fit)

    directors = {dice.pick_weighted(appeal(affinity)).director for _ in range(2)}
    formative_year = 2025 - age + 18
    for film in films:
        affinity[film] += 0.3 * (film.director in directors) + 0.08 * (abs(film.year - formative_year) <= 10)
    return User(user_id, age, occupation, affinity)


def appeal(affinity: dict[Film, float]) -> dict[Film, float]:
    """How likely each film is to be chosen: mostly by taste, though famous films reach everyone."""
    return {film: film.audience * (0.012 + fit * fit * fit) for film, fit in affinity.items()}


def simulate_ratings(dice: Dice, user: User, sequels: dict[Film, Film]) -> list[Rating]:
    activity = dice.fraction()
    count = round(12 + 40 * activity + 90 * activity * activity * activity * activity)
    generosity = dice.noise(0.3)
    star_step = 0.5 if dice.chance(0.6) else 1.0
    unseen = appeal(user.affinity)
    prequels = {sequel: film for film, sequel in sequels.items()}

    watched: list[tuple[Film, float, int]] = []
    elapsed = 0
    film: Film | None = None
    while len(watched) < count:
        if film is None:
            elapsed += dice.between(DAY, 20 * DAY)
            film = dice.pick_weighted(unseen)
            while film in prequels and prequels[film] in unseen and dice.chance(0.85):
                film = prequels[film]
        else:
            elapsed += dice.between(DAY // 2, 3 * DAY)
        del unseen[film]
        opinion = film.quality - 1.1 + 1.5 * user.affinity[film] + generosity + dice.noise(0.5)
        stars = min(5.0, max(1.0, round(opinion / star_step) * star_step))
        watched.append((film, stars, elapsed))
        sequel = sequels.get(film)
        film = sequel if sequel in unseen and dice.chance(0.8 if stars >= 3.5 else 0.2) else None

    # Busy users watch faster, so every history fits the period and keeps its order.
    period = LAST_SECOND - FIRST_SECOND
    span = min(elapsed, dice.between(period * 3 // 4, period))
    start = dice.between(FIRST_SECOND, LAST_SECOND - span)
    return [Rating(film, stars, start + offset * span // elapsed) for film, stars, offset in watched]


def showcase_user(dice: Dice, films: Sequence[Film]) -> tuple[User, list[Rating]]:
    by_id = {film.item_id: film for film in films}
    affinity = {film: float(film.niche in SCIENCE_FICTION.niches) for film in films if film.item_id != SHOWCASE_UNSEEN}
    start = LAST_SECOND - (len(SHOWCASE_STARS) + 1) * 14 * DAY
    ratings = [
        Rating(by_id[item_id], stars, start + position * 14 * DAY + dice.between(0, 7 * DAY))
        for position, (item_id, stars) in enumerate(SHOWCASE_STARS.items())
    ]
    return User("u1", 32, "engineer", affinity), ratings


def simulate_events(dice: Dice, user: User, ratings: Sequence[Rating]) -> list[tuple[str, str, str, int]]:
    rated = {rating.film for rating in ratings}
    candidates = appeal({film: fit for film, fit in user.affinity.items() if film not in rated and fit >= 0.3})
    events = []
    for _ in range(min(len(candidates), dice.between(1, 6))):
        film = dice.pick_weighted(candidates)
        del candidates[film]
        event_type = "watchlist" if dice.chance(0.35) else "view"
        timestamp = dice.between(ratings[0].timestamp, ratings[-1].timestamp)
        events.append((user.user_id, film.item_id, event_type, timestamp))
    return sorted(events, key=lambda event: event[3])


def simulate_users(dice: Dice, films: Sequence[Film]) -> list[tuple[User, list[Rating]]]:
    sequels = find_sequels(films)
    histories = [showcase_user(dice, films)]
    for number in range(2, USERS_WITH_HISTORY + 1):
        user = invent_user(dice, f"u{number}", films)
        histories.append((user, simulate_ratings(dice, user, sequels)))
    return histories


def write_demo_files(folder: Path) -> None:
    """Write users.csv, ratings.csv and events.csv into an existing folder."""
    dice = Dice(SEED)
    histories = simulate_users(dice, load_films())
    user_rows = [(user.user_id, user.age, user.occupation) for user, _ in histories]
    user_rows += [(f"u{number}", *newcomer) for number, newcomer in enumerate(NEWCOMERS, USERS_WITH_HISTORY + 1)]
    rating_rows = [
        (user.user_id, rating.film.item_id, f"{rating.stars:g}", rating.timestamp)
        for user, ratings in histories
        for rating in ratings
    ]
    event_rows = [event for user, ratings in histories for event in simulate_events(dice, user, ratings)]
    write_csv(folder / "users.csv", ("user_id", "age", "occupation"), user_rows)
    write_csv(folder / "ratings.csv", ("user_id", "item_id", "rating", "timestamp"), rating_rows)
    write_csv(folder / "events.csv", ("user_id", "item_id", "type", "timestamp"), event_rows)


if __name__ == "__main__":
    write_demo_files(DATA_FOLDER)
