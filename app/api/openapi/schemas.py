"""The named schemas, made fit for readers and for generators of clients."""

import json
import re
from typing import Any

from pydantic.json_schema import models_json_schema

from app.engine.registry import ALGORITHMS
from app.engine.similarity.measures import MEASURES

Json = dict[str, Any]
SCHEMAS = "#/components/schemas/"
# Options that mean the same wherever they are, unless they have a description of their own.
MEANINGS = {
    "n": "How many results to give.",
    "model": "The name of the model that answers.",
    "measure": f"How two are compared: {', '.join(MEASURES)}, or a measure that is installed as a plugin.",
    "on": "What the measure compares.",
    "min_overlap": "With fewer entries in common than this, the measure is undefined.",
    "user": "A user's id.",
    "item": "An item's id.",
}
# These names say too little outside their modules, and `Record` is TypeScript's own.
RENAMED = {"Record": "ItemOrUser", "Definition": "ModelDefinition"}


def _with_algorithms(schemas: Json) -> Json:
    """A definition's `params` are checked once its algorithm is known, so its type does not list them."""
    parameters = [(model.Parameters, "validation") for model in ALGORITHMS.values()]
    references, found = models_json_schema(parameters, ref_template=SCHEMAS + "{model}")  # type: ignore[arg-type]
    fields = schemas["Definition"]["properties"]
    fields["algorithm"]["enum"] = list(ALGORITHMS)
    fields["params"] = {"description": fields["params"]["description"], "anyOf": list(references.values())}
    return {**schemas, **found["$defs"]}


def _request_field(name: str, field: Json) -> Json:
    """The default moves to the text. Generated clients would demand or send it, and so undo a setting or a scenario."""
    default = field.pop("default", None)
    meaning = field.get("description", MEANINGS.get(name, ""))
    description = f"{meaning} The default is `{json.dumps(default)}`.".strip() if default else meaning
    return field | ({"description": description} if description else {})


def completed(schemas: Json) -> Json:
    schemas = _with_algorithms(schemas)
    for schema in schemas.values():
        schema.pop("title", None)
        for name, field in schema.get("properties", {}).items():
            # Some generators make a type of every title.
            field.pop("title", None)
            if schema.get("additionalProperties") is False:
                schema["properties"][name] = _request_field(name, field)
    return schemas


def _readable(name: str) -> str:
    if listed := re.fullmatch(r"Listing_(\w+?)(?:Reply|Row)?_", name):
        return f"{_readable(listed[1])}Page"
    return RENAMED.get(name, name)


def with_readable_names(document: Json) -> Json:
    renamed: Json = json.loads(re.sub(rf"(?<={SCHEMAS})\w+", lambda name: _readable(name[0]), json.dumps(document)))
    schemas = renamed["components"]["schemas"]
    renamed["components"]["schemas"] = {_readable(name): schemas[name] for name in sorted(schemas, key=_readable)}
    return renamed
