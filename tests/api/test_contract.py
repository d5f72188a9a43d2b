"""The OpenAPI document is complete, and the server does what it says."""

import os
import re

import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from app.api.application import create_app
from app.engine.similarity.measures import MEASURES
from app.service.models.definitions import algorithms
from app.settings import Settings
from tests.support.client import ROMANCE, SPACE, Dataset
from tests.support.examples import KEY, demo_server, operations, replies_to_examples
from tests.support.servers import running

DOCUMENT = create_app(Settings()).openapi()
OPERATIONS = {operation["operationId"]: operation for operation in operations(DOCUMENT)}
# For a longer search: CONTRACT_CASES=200 CONTRACT_SEED=7 pytest -n0 tests/api/test_contract.py
CASES, SEED = int(os.environ.get("CONTRACT_CASES", 8)), int(os.environ.get("CONTRACT_SEED", 1))
CHECKS = [
    schemathesis.checks.not_a_server_error,
    schemathesis.checks.status_code_conformance,
    schemathesis.checks.content_type_conformance,
    schemathesis.checks.response_headers_conformance,
    schemathesis.checks.response_schema_conformance,
]


def resolved(part):
    return DOCUMENT["components"]["responses"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part


def faults(value, schema):
    validator = jsonschema_rs.Draft202012Validator(schema | {"components": DOCUMENT["components"]})
    return [fault.message for fault in validator.iter_errors(value)]


def named(name):
    return {"$ref": f"#/components/schemas/{name}"}


def test_names_are_readable_and_used_once():
    assert len(OPERATIONS) == len(operations(DOCUMENT))
    for name in DOCUMENT["components"]["schemas"]:
        assert re.fullmatch("([A-Z][a-z0-9]+)+", name)
        assert "Validation" not in name
    assert set(re.findall(r"#/components/schemas/(\w+)", str(DOCUMENT))) == set(DOCUMENT["components"]["schemas"])


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_is_described(name):
    operation = OPERATIONS[name]
    assert re.fullmatch("[a-z]+(_[a-z]+){0,3}", name)
    assert operation["summary"] and operation["description"]
    assert set(operation["tags"]) <= {tag["name"] for tag in DOCUMENT["tags"] if tag["description"]}
    assert [parameter["name"] for parameter in operation["parameters"] if not parameter["description"]] == []
    is_open = operation["path"].startswith("/health/")
    assert operation["security"] == ([] if is_open else [{"bearer": []}])
    errors = {status: resolved(reply) for status, reply in operation["responses"].items() if status >= "400"}
    assert set(errors) >= ({"422"} if is_open else {"401", "403", "422"})
    assert {media for reply in errors.values() for media in reply["content"]} == {"application/problem+json"}


@pytest.mark.parametrize("name", OPERATIONS)
def test_an_operation_has_examples_that_fit_their_schemas(name):
    """A new operation needs its call in app/api/openapi/examples.py, and then `python -m tests.support.examples`."""
    operation = OPERATIONS[name]
    parts = [parameter for parameter in operation["parameters"] if parameter["required"] or "example" in parameter]
    for message in (operation.get("requestBody", {}), *map(resolved, operation["responses"].values())):
        parts += list(message.get("content", {}).values())[:1]
    for part in parts:
        assert "example" in part
        assert faults(part["example"], part["schema"]) == []


def test_the_examples_work_on_the_demo_and_get_the_replies_that_are_described(tmp_path):
    with demo_server(tmp_path) as client:
        replies, schema = replies_to_examples(client), schemathesis.openapi.from_dict(DOCUMENT)
    assert {name: reply.text for name, reply in replies.items() if not reply.is_success} == {}
    for name, reply in replies.items():
        operation = OPERATIONS[name]
        assert str(reply.status_code) in operation["responses"]
        schema[operation["path"]][operation["method"]].validate_response(reply)


@pytest.mark.parametrize(
    ("path", "name", "body", "is_valid"),
    [
        ("/recommendations", "ListRequest", {"user": 9, "exclude": [1, "2"]}, True),
        ("/recommendations", "ListRequest", {"user": ""}, False),
        ("/recommendations", "ListRequest", {"user": 1.5}, False),
        ("/recommendations", "ListRequest", {"fields": "year,genres", "max_per": "director:1"}, True),
        ("/recommendations", "ListRequest", {"fields": ["year"], "max_per": {"director": 1}}, True),
        ("/recommendations", "ListRequest", {"max_per": dict.fromkeys("abcdefghijk", 1)}, False),
        ("/evaluations", "EvaluationRequest", {"models": []}, False),
    ],
)
def test_a_schema_and_the_server_agree_on_what_is_valid(data, path, name, body, is_valid):
    assert (faults(body, named(name)) == []) == is_valid
    data.call("PUT", "/items/x", {"attributes": {"year": 1990, "genres": ["Drama"], "director": "A"}})
    assert data.send("POST", path, body).status_code == (200 if is_valid else 422)


def test_every_whole_number_in_a_body_or_a_model_has_an_upper_limit():
    """JSON that holds more than 64 bits cannot be stored."""

    def unlimited(schema):
        parts = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
        own = isinstance(schema, dict) and schema.get("type") == "integer" and "minimum" in schema
        return [schema] * (own and not {"maximum", "exclusiveMaximum"} & set(schema)) + [
            x for part in parts for x in unlimited(part)
        ]

    assert unlimited([DOCUMENT["components"]["schemas"], algorithms()]) == []


def test_a_query_has_only_what_a_url_can_carry():
    schemas = [parameter["schema"] for operation in OPERATIONS.values() for parameter in operation["parameters"]]
    assert {schema.get("items", schema)["type"] for schema in schemas} == {"string", "integer", "number", "boolean"}


USERS, ITEMS = ["s0", "s1", "r0", "r1"], [*SPACE, *ROMANCE]
MODELS = ["auto", "content", "svd", "user-knn", "item-knn", "popular"]
# Made-up names end in a 404 or a 422, so most are swapped for these.
REAL = {
    "user": USERS,
    "guest": ["r5"],
    "item": ITEMS,
    "model": MODELS,
    "measure": list(MEASURES),
    "k": [1, 2],
    "users": [USERS],
    **{name: [SPACE, ITEMS[2:6]] for name in ("items", "others", "candidates", "pin")},
    "models": [["svd"]],
    "fields": [["year", "genres"]],
    "filter": ["year > 1971", 'genres = "Drama"', "year < 0"],
    "scenario": ["content"],
    "cursor": [None],
    "max_per": ["genres:2"],
}


def grounded(value, real, random):
    if isinstance(value, list):
        return [grounded(each, real, random) for each in value]
    if not isinstance(value, dict):
        return value
    swapped = {name: random.choice(real[name]) for name in value if name in real and random.random() < 0.9}
    kept = {name: grounded(each, real, random) for name, each in value.items() if name not in swapped}
    return kept | {name: each for name, each in swapped.items() if each is not None}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A server of its own, since the generated calls make keys and delete datasets."""
    # A generated model may ask for the sentence encoder, which must not start a download.
    home = tmp_path_factory.mktemp("contract")
    with running(home=home, auto_train=False, api_key=KEY, sentence_model=str(home)) as client:
        client.headers["Authorization"] = f"Bearer {KEY}"
        films = Dataset(client, "films").with_films().train()
        films.call("PUT", "", {"public_attributes": ["year"]})
        films.call("PUT", "/scenarios/content", {"model": "content"})
        job = films.call("POST", "/evaluations", {"models": ["svd"]}, wait=True)["id"]
        yield client, schemathesis.openapi.from_dict(DOCUMENT), job


def turn(name):
    """Questions meet whatever was written. What would spoil the dataset for others comes last."""
    method = OPERATIONS[name]["method"]
    return name == "delete_dataset", method == "delete", name == "put_dataset", method not in ("put", "patch")


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(OPERATIONS, key=turn))
def test_generated_calls_get_the_replies_that_are_described(shop, name):
    (client, schema, job), path, method = shop, OPERATIONS[name]["path"], OPERATIONS[name]["method"]
    pair = USERS if "/users/" in path else ITEMS
    real = REAL | {"a": pair, "b": pair, "job": [job], "evaluation": [job], "dataset": ["films"]}
    real |= {"name": ["content", "svd", "mine"] if method == "get" else ["mine"]}
    if name == "put_factors":
        real |= {"items": [{"jedi": [1.0]}], "users": [{"s0": [-2.0]}], "singular_values": [None, [3.0]]}
    if name == "import_file":
        real |= {option: [None] for option in ("encoding", "range", "sheet")}

    @seed(SEED)
    @settings(max_examples=CASES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(
        st.one_of(schema[path][method].as_strategy(generation_mode=mode) for mode in GenerationMode),
        st.randoms(use_true_random=True),
    )
    def check(case, random):
        for part in ("path_parameters", "query", "body"):
            setattr(case, part, grounded(getattr(case, part), real, random))
        # With `wait=true` a call lasts as long as its job, and any training that is queued before it.
        reply = case.call(str(client.base_url), headers={"Authorization": f"Bearer {KEY}"}, timeout=120)
        case.validate_response(reply, checks=CHECKS)

    check()
