"""Compares the forms of text on films that have no ratings.

python -m benchmarks.text ML_LATEST_SMALL_FOLDER TMDB_5000_MOVIES_ZIP
"""

import csv
import io
import random
import sys
import zipfile
from collections import defaultdict
from pathlib import Path

from benchmarks.common import Dataset, ndcg, serving, with_interval


def main(movielens: Path, tmdb: Path) -> None:
    with zipfile.ZipFile(tmdb) as archive:
        table = io.StringIO(archive.read(archive.namelist()[0]).decode())
    plots = {row["id"]: row["overview"] for row in csv.DictReader(table)}
    links = csv.DictReader((movielens / "links.csv").read_text().splitlines())
    films = {row["movieId"]: plots[row["tmdbId"]] for row in links if plots.get(row["tmdbId"], "").strip()}
    chance = random.Random(0)
    unrated = set(chance.sample(list(films), len(films) // 5))
    known, wanted = [], defaultdict(set)
    for user, film, rating, _ in csv.reader((movielens / "ratings.csv").read_text().splitlines()[1:]):
        if film in unrated and float(rating) >= 4:
            wanted[user].add(film)
        elif film in films and film not in unrated:
            known.append((user, film, rating))
    candidates = sorted(unrated)
    print(f"{len(films)} films, {len(unrated)} of them with no ratings, {len(wanted)} users")
    print("random:", with_interval([ndcg(chance.sample(candidates, 10), liked) for liked in wanted.values()]))
    with serving() as client:
        data = Dataset(client, "plots")
        data.load("items", ["item_id", "plot"], films.items())
        data.load("ratings", ["user_id", "item_id", "rating"], known)
        for form in ("tfidf", "word2vec", "sentence"):
            data.define(form, "content", text=form)
            seconds = data.call("GET", f"/models/{form}")["trained"]["seconds"]
            values = [
                ndcg(data.top(user=user, model=form, candidates=candidates), liked) for user, liked in wanted.items()
            ]
            print(f"{form}: {with_interval(values)}, trained in {seconds:.0f} s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
