"""Records two weeks of simulated shoppers, who rent films from the lists of a running `likewise serve --demo`.

`python -m data.traffic [URL]` rewrites traffic.csv. Each shopper has the true tastes of one of the demo's users, and
gets that user's lists. For the first ten days, half of them get popular films in the scenario `home`.
"""

import sys
from collections.abc import Iterator

import httpx
import numpy as np

from data.shoppers import Shoppers
from data.simulate import DATA_FOLDER, DAY, SEED, Dice, Film, load_films, simulate_users, write_csv

VISITS, DAYS, EXPERIMENT_DAYS, PLACES = 1800, 14, 10, 5
# The chance that a visit shows each row.
ROWS = {"home": 1.0, "because-you-liked": 0.5, "trending": 0.4}
HEADER = ("second", "shopper", "scenario", "variant", "model", "items", "clicked", "bought", "prices")


def price_of(film: Film) -> float:
    return 4.99 if film.year >= 2010 else 3.99 if film.year >= 1990 else 2.99


def simulate_traffic(demo: httpx.Client) -> Iterator[tuple[object, ...]]:
    films, random = load_films(), np.random.default_rng(SEED)
    users = [user for user, _ in simulate_users(Dice(SEED), films)]
    numbers = {film.item_id: k for k, film in enumerate(films)}
    fits = np.array([[user.affinity.get(film, 0) for film in films] for user in users])
    shoppers = Shoppers(0.02 + 0.2 * fits**2, SEED, conversion=0.25)
    variants = random.choice(["popular", "personal"], len(users)).tolist()
    for second in np.sort(random.choice(DAYS * DAY // 60, VISITS, replace=False) * 60).tolist():
        shopper = int(random.integers(len(users)))
        for scenario in [name for name, chance in ROWS.items() if random.random() < chance]:
            variant = variants[shopper] if scenario == "home" and second < EXPERIMENT_DAYS * DAY else ""
            options = {"user": users[shopper].user_id, "scenario": scenario, "n": PLACES, "explore": 0}
            options |= {"model": "popular"} if variant == "popular" else {}
            reply = demo.post("/recommendations", json=options).raise_for_status().json()
            if not (items := [numbers[result["id"]] for result in reply["results"]]):
                continue
            clicked, bought = (np.flatnonzero(each).tolist() for each in shoppers.respond(shopper, items))
            prices = [price_of(films[items[place]]) for place in bought]
            cells = ([films[item].item_id for item in items], clicked, bought, prices)
            yield second, shopper + 1, scenario, variant, reply["model"], *(" ".join(map(str, cell)) for cell in cells)


if __name__ == "__main__":
    server = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"
    with httpx.Client(base_url=f"{server}/v1/datasets/demo") as client:
        write_csv(DATA_FOLDER / "traffic.csv", HEADER, list(simulate_traffic(client)))
