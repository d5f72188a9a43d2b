"""How often a search finds the film that was meant, and how long one takes in a large catalog.

python -m benchmarks.search ML_LATEST_SMALL_FOLDER [ITEMS]
"""

import csv
import random
import re
import string
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path

import numpy as np

from benchmarks.common import Dataset, serving

FILMS, SEARCHES, WORDS = 1000, 200, 100_000


def as_typed(title: str) -> str:
    """`the matrix` for "Matrix, The (1999)"."""
    name = re.sub(r"^(.*), (The|An?|L[ae]s?|Il|El|Der|Die|Das)$", r"\2 \1", title.split(" (")[0].strip())
    return " ".join(re.sub(r"[^\w ]", " ", name.replace("'", "")).lower().split()) or name


def with_typo(text: str, chance: random.Random) -> str:
    """One letter anywhere, the first too, is replaced, left out, added or swapped with the next."""
    at, letter = chance.randrange(len(text)), chance.choice(string.ascii_lowercase)
    pair = text[at : at + 2]
    return text[:at] + chance.choice([letter + pair[1:], pair[1:], letter + pair, pair[::-1]]) + text[at + 2 :]


def prefix(text: str) -> str:
    """The first 60%, and at least five characters."""
    return text[: max(5, round(0.6 * len(text)))]


# A title of under four letters gets no typo, as that leaves nothing to go by.
FORMS: dict[str, Callable[[str, random.Random], str]] = {
    "the title": lambda text, _: text,
    "a prefix": lambda text, _: prefix(text),
    "a typo": lambda text, chance: with_typo(text, chance) if len(text) > 3 else text,
    "a typo in a prefix": lambda text, chance: with_typo(prefix(text), chance) if len(text) > 3 else text,
}


def accuracy(titles: dict[str, str], ratings: Counter[str], find: Callable[[str], list[str]]) -> None:
    chance, films = random.Random(0), list(titles)
    samples = [chance.choices(films, [ratings[film] for film in films], k=FILMS), chance.sample(films, FILMS)]
    print("| in the top five | films drawn by popularity | drawn uniformly |\n| --- | --- | --- |")
    for name, form in FORMS.items():
        hits = [sum(film in find(form(as_typed(titles[film]), chance)) for film in sample) for sample in samples]
        print(f"| {name} | {hits[0] / FILMS:.1%} | {hits[1] / FILMS:.1%} |")


def products(size: int, titles: dict[str, str]) -> list[tuple[str, str, str, str, int]]:
    """Each has an id, a title, a brand, a description and a shelf. Words follow Zipf's law.

    The commonest words are those of the films' titles, in their order. The rest join the halves of two of those.
    """
    chance = random.Random(0)
    real = [word for word, _ in Counter(" ".join(map(as_typed, titles.values())).split()).most_common()]
    words = dict.fromkeys(real)
    while len(words) < WORDS:
        start, end = chance.sample(real, 2)
        words[start[: len(start) // 2 + 1] + end[len(end) // 2 :]] = None
    ranked, weights = list(words), list(accumulate(1 / (rank + 2.7) for rank in range(WORDS)))

    def text(least: int, most: int) -> str:
        return " ".join(chance.choices(ranked, cum_weights=weights, k=chance.randint(least, most)))

    brands = chance.sample(ranked, 2000)
    return [(f"SKU-{k}", text(2, 8).title(), chance.choice(brands), text(10, 30), k % 1000) for k in range(size)]


def searches(titles: list[str]) -> Iterator[tuple[str, list[str]]]:
    chance = random.Random(1)
    meant = [" ".join(title.lower().split()[:3]) for title in chance.sample(titles, SEARCHES)]
    yield "one letter", [text[0] for text in meant]
    yield "each key press", [text[: chance.randint(1, len(text))] for text in meant]
    yield "three words", meant
    yield "a typo", [with_typo(text, chance) for text in meant]


def timed(name: str, texts: list[str], find: Callable[[str], object], before: Callable[[], object] = int) -> None:
    times = []
    for text in texts:
        before()
        started = time.perf_counter()
        find(text)
        times.append(1000 * (time.perf_counter() - started))
    print(f"| {name} | {np.median(times):.1f} ms | {np.percentile(times, 99):.1f} ms |")


def speed(data: Dataset, rows: list[tuple[str, str, str, str, int]]) -> None:
    chance = random.Random(2)
    data.load("items", ["item_id", "title", "brand", "description", "shelf"], rows)
    bought = chance.choices(rows, [1 / (rank + 100) for rank in range(len(rows))], k=100_000)
    data.load("events", ["user_id", "item_id", "type"], [(k // 10, row[0], "purchase") for k, row in enumerate(bought)])
    data.call("POST", "/train", wait=True)
    data.top(user="0", filter="shelf = 7")

    def edit() -> None:
        data.call("PATCH", f"/items/{chance.choice(rows)[0]}", {"attributes": {"title": chance.choice(rows)[1]}})

    print(f"\n| {len(rows):,} items | median | 99th percentile |\n| --- | --- | --- |")
    timed("the first search, which builds the index", ["a"], lambda q: data.top(q=q))
    kinds = dict(searches([row[1] for row in rows]))
    for name, texts in kinds.items():
        timed(name, texts, lambda q: data.top(q=q))
    presses = kinds["each key press"]
    timed("each key press, for a user", presses, lambda q: data.top(q=q, user=str(chance.randrange(10_000))))
    timed("each key press, with a filter that passes 0.1%", presses, lambda q: data.top(q=q, filter="shelf = 7"))
    timed("each key press, right after an edit", presses, lambda q: data.top(q=q), edit)


def main(movielens: Path, size: int = 300_000) -> None:
    movies, ratings = (
        list(csv.reader((movielens / name).read_text().splitlines()[1:])) for name in ("movies.csv", "ratings.csv")
    )
    titles = {film: title for film, title, _ in movies}
    with serving() as client:
        data = Dataset(client, "films")
        data.load("items", ["item_id", "title", "genres"], movies)
        data.load("ratings", ["user_id", "item_id", "rating"], [row[:3] for row in ratings])
        accuracy(titles, Counter(row[1] for row in ratings), lambda q: data.top(q=q, n=5))
        speed(Dataset(client, "products"), products(size, titles))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
