"""Measures lists for users who have attributes and no history, in five folds of the users.

python -m benchmarks.new_users ML_100K_FOLDER
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

from benchmarks.common import Dataset, ndcg, serving, with_interval

FOLDS = 5


def main(folder: Path) -> None:
    ratings = list(csv.reader((folder / "u.data").read_text().splitlines(), delimiter="\t"))
    values = defaultdict(list)
    with serving() as client:
        for fold in range(FOLDS):
            data, wanted = Dataset(client, f"fold{fold}"), defaultdict(set)
            for user, film, rating, _ in ratings:
                if int(user) % FOLDS == fold and int(rating) >= 4:
                    wanted[user].add(film)
            data.call("POST", "/imports", (folder / "u.user").read_bytes(), kind="users", filename="u.user", wait=True)
            data.load(
                "ratings", ["user", "item", "rating", "timestamp"], (r for r in ratings if int(r[0]) % FOLDS != fold)
            )
            data.define("reverse", "content", direction="users")
            data.call("POST", "/train", wait=True)
            for model in ("popular", "reverse", "auto"):
                values[model] += [ndcg(data.top(user=user, model=model), liked) for user, liked in wanted.items()]
    for model, own in values.items():
        gains = [a - b for a, b in zip(own, values["popular"], strict=True)]
        print(f"{model}: {with_interval(own)}; gain over popular {with_interval(gains)}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
