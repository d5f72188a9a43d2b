"""One dataset of a running server."""

import json
import re
from importlib import resources
from urllib.parse import quote

SPACE = ["star-wars", "empire", "jedi", "alien"]
ROMANCE = ["amelie", "notting-hill", "casablanca", "titanic"]


def segment(id_):
    return quote(id_, safe="")


class Dataset:
    def __init__(self, client, name):
        self.client, self.name, self.base = client, name, f"/v1/datasets/{name}"

    def send(self, method, path, body=None, **query):
        content = {"content": body} if isinstance(body, str | bytes) else {"json": body}
        return self.client.request(method, self.base + path, params=query or None, **content)

    def call(self, method, path, body=None, **query):
        reply = self.send(method, path, body, **query)
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def refusal(self, status, method, path, body=None, **query):
        """The detail of the problem document."""
        reply = self.send(method, path, body, **query)
        assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json"), reply.text
        assert reply.json()["status"] == status
        return reply.json()["detail"]

    def get(self, path="", **query):
        return self.call("GET", path, **query)

    def results(self, path, **query):
        return self.get(path, **query)["results"]

    def ids(self, path, **query):
        return [result["id"] for result in self.results(path, **query)]

    def top(self, user, **query):
        return self.ids(f"/users/{segment(user)}/recommendations", **query)

    def history(self, user):
        return [(row["item"], row["type"], row["value"]) for row in self.results(f"/users/{segment(user)}/history")]

    def rate(self, user, item, rating, **more):
        return self.call("PUT", f"/users/{segment(user)}/ratings/{segment(item)}", {"rating": rating, **more})

    def events(self, *events):
        return self.call("POST", "/events", list(events))

    def load(self, kind, content, filename="data.csv", **options):
        return self.call("POST", "/imports", content, kind=kind, filename=filename, wait=True, **options)["result"]

    def model(self, name, algorithm, preset=None, **params):
        self.call("PUT", f"/models/{name}", {"algorithm": algorithm, "params": params, "preset": preset}, wait=True)
        return name

    def is_trained(self):
        """Whether every model is ready, but for those that need the orders or times that the films lack."""
        unready = {model["name"]: model["state"] for model in self.results("/models") if model["state"] != "ready"}
        return all(
            state == "unavailable" and name in ("together", "rising", "newest") for name, state in unready.items()
        )

    def train(self):
        self.call("POST", "/train", wait=True)
        return self

    def with_films(self):
        """Users s0 to s5 like space and r0 to r5 romance. Each has missed one film of their kind."""
        items = [
            f"{film},{film.title()},{genre},{1970 + k}"
            for genre, group in [("SciFi|Adventure", SPACE), ("Romance|Drama", ROMANCE)]
            for k, film in enumerate(group)
        ]
        self.load("items", "\n".join(["item_id,title,genres,year", *items]))
        rows = ["user_id,item_id,rating"]
        for prefix, liked, other in [("s", SPACE, ROMANCE), ("r", ROMANCE, SPACE)]:
            for k in range(6):
                rows += [f"{prefix}{k},{film},{5 - (j + k) % 2}" for j, film in enumerate(liked) if j != (k + 2) % 4]
                rows.append(f"{prefix}{k},{other[k % 4]},{1 + k % 2}")
        self.load("ratings", "\n".join(rows))
        return self

    def with_demo(self):
        for kind in ("items", "users", "ratings", "events"):
            self.load(kind, (resources.files("app.data") / f"{kind}.csv").read_bytes())
        return self


def without_list_ids(reply):
    """Each list that is served has a new id, so replies are compared without it."""
    if isinstance(reply, bytes):
        return without_list_ids(reply.decode()).encode()
    return re.sub(r'"list_id": ?"\w+",? ?', "", reply if isinstance(reply, str) else json.dumps(reply))


def explained(result):
    """The sum of a result's reasons without `rest`, which would make any of them add up to the score."""
    return sum(reason["contribution"] for reason in result["reasons"] if reason["kind"] != "rest")
