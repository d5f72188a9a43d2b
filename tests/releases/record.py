"""Has a release store one of everything, and keeps its home, its backup and its answers as a fixture.

    python -m tests.releases.record PATH_OF_THE_RELEASED_COMMAND tests/releases/COMMIT

A fixture is never recorded again: its worth is that the old code wrote it. A new kind of stored thing goes into
`fill` and `ASKED`, for the fixture of the first release that has it.
"""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.client import SPACE, Dataset
from tests.support.servers import client_for, eventually, free_port, is_ready

ASKED = [
    "/v1/keys",
    *(f"/v1/datasets/{name}{path}" for name in ("films", "shop") for path in ("", "/scenarios", "/items?n=100")),
    *(f"/v1/datasets/{name}/exports/{kind}" for name in ("films", "shop") for kind in ("ratings", "events", "users")),
    *(f"/v1/datasets/shop/items/{item}" for item in ("tea", "pot", "cup", "lid", "jam", "fee", "caf%C3%A9%2F1")),
    "/v1/datasets/shop/exports/items",
    "/v1/datasets/films/exports/items",
    "/v1/datasets/shop/users/ann@example.com/history",
    "/v1/datasets/films/evaluations",
    "/v1/datasets/films/models/elsewhere/factors",
    "/v1/datasets/films/users/s0/recommendations?model=elsewhere",
    "/v1/datasets/films/users/s0/predictions?model=pearson&item=jedi",
    "/v1/datasets/films/users/s0/recommendations?scenario=recent&model=pearson",
    "/v1/datasets/shop/users/bob/recommendations?model=pairs&n=1",
]
PRODUCTS = """item_id,title,brand,price,size:category,labels,vegan,added,picture,shape,sku
tea,Green tea,Leaf,4.5,100,drink|loose,true,2024-01-02,https://example.com/tea.png,"[0.1, 0.2]",001
pot,Teapot,Kiln,25,1,china,false,2024-02-03,,"[0.3, 0.1]",002
cup,Cup,Kiln,8,2,china|gift,,,,,003
lid,Lid,Kiln,3,,,,,,,004
jam,=Jam,Leaf,5,,,,,,,005
café/1,Café crème,Leaf,6,,,,,,,006
old,Old stock,Kiln,1,,,,,,,007
"""
ORDERS = """user_id,item_id,quantity,timestamp,order_id
ann@example.com,tea,2,2024-03-01T10:00:00Z,A-1
ann@example.com,pot,1,2024-03-01T10:00:00Z,A-1
bob,tea,1,2024-03-02T11:00:00.25Z,A-2
bob,fee,1,2024-03-02T11:00:00.25Z,A-2
,tea,1,2024-03-03T12:00:00Z,A-3
,pot,1,2024-03-03T12:00:00Z,A-3
,cup,4,,A-4
,old,1,,A-4
gone,jam,1,2024-03-04T00:00:00Z,A-5
"""


def fill(client):
    """Returns the keys, which the server shows only once."""
    films, shop = Dataset(client, "films").with_films(), Dataset(client, "shop")
    films.call("PUT", "", {"rating_scale": {"min": 1, "max": 5}})
    films.load("users", "user_id,age,job\ns0,30,cook\nr0,41,pilot\n")
    films.rate("s1", "titanic", 2.5, time="2024-05-01T12:00:00Z")
    films.model("pearson", "user-knn", "textbook", k=3)
    films.model("svd", "svd", factors=2)
    items = {film: [1 - k / 4, k / 8] for k, film in enumerate(SPACE)}
    factors = {"singular_values": [3, 2], "users": {"s0": [0.5, -0.25]}, "items": items}
    films.call("PUT", "/models/elsewhere/factors", factors, wait=True)
    boosts = [{"filter": 'genres = "Drama"', "factor": 2}]
    films.call("PUT", "/scenarios/recent", {"filter": "year >= 1971", "n": 3, "fields": "year", "boosts": boosts})
    films.train().call("POST", "/evaluations", {"models": ["item-knn"], "share": 0.5}, wait=True)

    shop.load("events", ORDERS, event_type="purchase")
    shop.load("items", PRODUCTS, mode="snapshot")
    shop.call("PATCH", "/items/cup", {"hidden": True})
    shop.call("PATCH", "/items/lid", {"expires_at": "2025-01-01T00:00:00Z"})
    shop.call("PATCH", "/items/jam", {"available_from": "2024-01-01T00:00:00Z", "expires_at": "2140-01-01T00:00:00Z"})
    shop.call("DELETE", "/items/old")
    shop.call("PUT", "/users/ann@example.com", {"attributes": {"city": "Zürich", "likes": ["tea", "china"]}})
    shop.call("DELETE", "/users/gone")
    for k, type_ in enumerate(["view", "Product Viewed", "product-viewed", "dislike ", "wish"]):
        shop.events({"user": "guest-1", "item": "jam", "type": type_, "time": f"2024-04-0{k + 1}"})
    shop.call("POST", "/users/ann@example.com/merge", {"guest": "guest-1"})
    settings = {
        "event_types": {"purchase": {"repeat_after": "7d"}, "wish": {"weight": 0.5, "marks_seen": False}},
        "item_lifetime": "5000w",
        "filter": "NOT price > 100",
        "public_attributes": ["brand", "price"],
        "user_attributes": {"zip": "category"},
    }
    shop.call("PUT", "", settings)
    shop.call("PUT", "/scenarios/cheap", {"filter": "price < 10", "max_per": {"brand": 1}, "pin": ["tea"]})
    shop.model("pairs", "together")
    # What follows the last training is in no snapshot.
    shop.train().events({"user": "bob", "item": "café/1", "type": "view", "time": "2024-06-01"})

    requests = {"admin": {"name": "mine"}, "write": {"datasets": ["shop"]}, "read": {}}
    return {
        scope: client.post("/v1/keys", json={"scope": scope, **more}).json()["key"] for scope, more in requests.items()
    }


def record(command, folder):
    with TemporaryDirectory() as scratch:
        home, port, key = Path(scratch, "home"), free_port(), "only-while-recording"
        environment = os.environ | {"LIKEWISE_HOME": str(home), "LIKEWISE_AUTO_TRAIN": "false"}
        server = subprocess.Popen([command, "serve", "--port", str(port)], env=environment | {"LIKEWISE_API_KEY": key})
        try:
            with client_for(port, headers={"Authorization": f"Bearer {key}"}) as client:
                eventually(lambda: is_ready(client))
                keys = fill(client)
                replies = {path: client.get(path).raise_for_status() for path in ASKED}
                models = {name: Dataset(client, name).results("/models") for name in ("films", "shop")}
        finally:
            server.terminate()
            server.wait()
        folder.mkdir()
        subprocess.run([command, "backup", folder / "backup.tar"], env=environment, check=True)
        with tarfile.open(folder / "home.tar.gz", "w:gz") as archive:
            archive.add(home, "home")
    answers = {
        "keys": keys,
        "replies": {path: reply.text if "/exports/" in path else reply.json() for path, reply in replies.items()},
        "models": models,
    }
    (folder / "answers.json").write_text(json.dumps(answers, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    record(sys.argv[1], Path(sys.argv[2]))
