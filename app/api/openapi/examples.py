"""One call of each operation that works on the bundled dataset, and the reply that it got.

The docs page sends all of an operation's examples together, so only parameters that suit each other have one.
`python -m tests.support.examples` makes these calls and writes `replies.json`.
"""

import json
from functools import cache
from importlib import resources

from app.api.openapi.schemas import Json

# For any operation that requires a parameter of this name.
USUAL: Json = {
    "dataset": "demo",
    "user": "u1",
    "item": "star-wars",
    "job": "ID",
    "evaluation": "ID",
    "key_id": "ID",
}
# Whatever is deleted is something that another example made, so trying them all leaves the demo whole.
_SANDBOX, _ITEM, _USER = {"dataset": "sandbox"}, {"item": "my-film"}, {"user": "ada"}
_MODEL, _SCENARIO = {"name": "compact"}, {"name": "home"}
_EXPERIMENT = {"name": "more-variety"}
_FILMS = ["star-wars", "the-matrix", "blade-runner"]

# By operation: values of parameters, and the `body`.
CALLS: dict[str, Json] = {
    "recommend_for_user": {"n": 5, "explain": True, "fields": ["year"], "filter": "year >= 1990"},
    "recommend": {
        "body": {
            "history": [{"item": "star-wars", "rating": 5}, {"item": "the-matrix", "type": "view"}],
            "boosts": [{"filter": 'genres = "Comedy"', "factor": 1.5}],
            "max_per": {"director": 1},
            "n": 5,
        }
    },
    "recommend_by_query": {"scenario": "similar", "item": "star-wars", "n": 5},
    "recommend_page": {
        "body": {"user": "u1", "rows": [{"scenario": "because-you-liked", "n": 3}, {"scenario": "trending", "n": 3}]}
    },
    "get_report": {"by": "scenario"},
    "put_experiment": _EXPERIMENT
    | {"body": {"scenario": "new", "variants": {"control": {}, "varied": {"diversity": 0.5}}, "goal": "clicks"}},
    "get_experiment": _EXPERIMENT,
    "finish_experiment": _EXPERIMENT | {"body": {}},
    "delete_experiment": _EXPERIMENT,
    "recommend_in_bulk": {"body": {"users": ["u1", "u2"], "n": 3}},
    "user_segments": {"by": "genres", "n": 5},
    "predict_for_user": {"item": _FILMS},
    "predict": {"body": {"pairs": [{"user": "u1", "item": "star-wars"}, {"user": "u2", "item": "the-matrix"}]}},
    "item_neighbors": {"n": 5, "max_per": "director:1"},
    "item_similarity": {"a": "star-wars", "b": "the-matrix", "measure": "cosine"},
    "user_similarity": {"a": "u1", "b": "u2"},
    "similarity_matrix": {"body": {"items": _FILMS[:2], "measure": "cosine"}},
    "proximity": {"body": {"items": _FILMS, "linkage": "average"}},
    "put_rating": _USER | {"body": {"rating": 4.5}},
    "delete_rating": _USER,
    "add_events": {"body": [{"user": "ada", "item": "the-matrix", "type": "purchase", "order": "A-1001"}]},
    "delete_events": _USER | {"order": "A-1001"},
    "list_items": {"q": "star"},
    "put_item": _ITEM | {"body": {"attributes": {"title": "My Film", "year": 2024, "genres": ["Sci-Fi", "Comedy"]}}},
    "patch_item": _ITEM | {"body": {"expires_at": "2040-01-01T00:00:00Z"}},
    "delete_item": _ITEM,
    "put_user": _USER | {"body": {"attributes": {"age": 36, "occupation": "engineer"}}},
    "patch_user": _USER | {"body": {"attributes": {"age": 37}}},
    "erase_user": _USER,
    "merge_guest": _USER | {"body": {"guest": "guest-42"}},
    "put_dataset": _SANDBOX
    | {
        "body": {
            "rating_scale": {"min": 1, "max": 5},
            "event_types": {"purchase": {"repeat_after": "7d"}},
            "public_attributes": [],
        }
    },
    "delete_dataset": _SANDBOX,
    "put_config": {"dry_run": True, "body": {"scenarios": {"recent": {"filter": "year >= 2000"}}}},
    "import_file": {"kind": "ratings", "wait": True, "body": "user_id,item_id,rating\nada,blade-runner,4\n"},
    "preview_file": {"kind": "ratings", "body": "user_id,item_id,rating\nada,blade-runner,4\n"},
    "load_demo": {"dataset": "second-demo", "wait": True},
    "factor_map": {"name": "svd", "n": 5},
    "get_model": {"name": "svd"},
    "put_model": _MODEL | {"wait": True, "body": {"algorithm": "svd", "params": {"factors": 8}}},
    "delete_model": _MODEL,
    "roll_back_model": {"name": "svd"},
    "release_model": {"name": "svd"},
    "list_features": {"name": "content", "q": "genres"},
    "train": {"wait": True},
    "get_factors": {"name": "svd"},
    "put_factors": {
        "name": "elsewhere",
        "wait": True,
        "body": {"users": {"u1": [0.9, 0.1]}, "items": {"star-wars": [0.8, -0.2], "the-matrix": [0.7, 0.4]}},
    },
    "factor_items": {"name": "svd", "k": 1},
    "evaluate": {"wait": True, "body": {"models": ["item-knn"], "max_users": 100}},
    "export": {"kind": "ratings"},
    "put_scenario": _SCENARIO | {"body": {"n": 5, "filter": "year >= 1990", "diversity": 0.3}},
    "get_scenario": _SCENARIO,
    "delete_scenario": _SCENARIO,
    # The demo gives no tokens until it is told which attributes are public.
    "create_token": _SANDBOX | {"body": {"user": "u1", "event_types": ["view"], "expires_in": "15m"}},
    "create_key": {"body": {"scope": "admin", "name": "trying the docs"}},
}


@cache
def _replies() -> Json:
    recorded: Json = json.loads((resources.files(__package__) / "replies.json").read_bytes())
    return recorded


def add_examples(operation: Json) -> None:
    call = CALLS.get(operation["operationId"], {})
    for parameter in operation["parameters"]:
        values = USUAL | call if parameter["required"] else call
        if parameter["name"] in values:
            parameter["example"] = values[parameter["name"]]
    if "body" in call:
        for content in operation["requestBody"]["content"].values():
            content["example"] = call["body"]
    for media_type, example in _replies().get(operation["operationId"], {}).items():
        for status, reply in operation["responses"].items():
            if media_type in reply.get("content", {}):
                unfinished = {"status": "running", "progress": 0, "result": None, "finished_at": None}
                reply["content"][media_type]["example"] = example | unfinished if status == "202" else example
