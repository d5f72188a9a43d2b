"""Makes the calls that the OpenAPI document gives as examples. Run as a module, it records their replies."""

import json
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from app.api import openapi
from tests.support.client import Dataset
from tests.support.servers import running

KEY = "a-key-that-only-these-examples-use"
# The operation whose reply has the id that a parameter takes.
MADE_BY = {"job": "import_file", "evaluation": "evaluate", "key_id": "create_key"}
SECRETS = {"key": "lw_…", "token": "…"}


def operations(document):
    return [
        operation | {"method": method, "path": path}
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


@contextmanager
def demo_server(home):
    with running(home=home, auto_train=False, api_key=KEY) as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        Dataset(client, "demo").with_demo().train()
        # So that there is a version to roll back to.
        Dataset(client, "demo").model("svd", "svd")
        yield client


def _send(client, operation, replies):
    """As the docs page does, which sends defaults too."""
    values = {"path": {}, "query": {}}
    for parameter in operation["parameters"]:
        name, value = parameter["name"], parameter.get("example", parameter["schema"].get("default"))
        if value is not None:
            values[parameter["in"]][name] = replies[MADE_BY[name]].json()["id"] if name in MADE_BY else value
    body = {}
    for media_type, content in operation.get("requestBody", {}).get("content", {}).items():
        body = {"json" if media_type == "application/json" else "content": content["example"]}
    path = operation["path"].format(**values["path"])
    return client.request(operation["method"], path, params=values["query"], **body)


def replies_to_examples(client):
    """By operation. Things are made, then read, then deleted."""
    replies, order = {}, ["put", "patch", "post", "get", "delete"]
    for operation in sorted(operations(client.get("/openapi.json").json()), key=lambda o: order.index(o["method"])):
        replies[operation["operationId"]] = _send(client, operation, replies)
    return replies


def _shortened(value, name=None):
    if isinstance(value, list):
        return [_shortened(each) for each in value[: None if name == "reasons" else 1 if name == "results" else 2]]
    if isinstance(value, dict):
        kept = list(value)[: 2 if name in ("users", "items") else None]
        return {key: SECRETS.get(key) or _shortened(value[key], key) for key in kept}
    return round(value, 4) if isinstance(value, float) else value


def _example(reply):
    reply.raise_for_status()
    media_type = reply.headers["content-type"].partition(";")[0]
    is_json = media_type == "application/json"
    return {media_type: _shortened(reply.json()) if is_json else "".join(reply.text.splitlines(keepends=True)[:3])}


def record():
    with TemporaryDirectory() as home, demo_server(home) as client:
        replies = replies_to_examples(client)
    lines = [
        f'  "{name}": {json.dumps(_example(reply), ensure_ascii=False)}'
        for name, reply in sorted(replies.items())
        if reply.content
    ]
    Path(openapi.__file__).with_name("replies.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    record()
