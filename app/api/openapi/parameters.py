"""Parameters as they are in a URL, where there is no null and no object, and an id is text."""

from app.api.openapi.schemas import MEANINGS, Json

# By the segment before the parameter.
IN_PATH = {
    "datasets": "The dataset's name.",
    "users": "A user's id.",
    "items": "An item's id.",
    "ratings": "An item's id.",
    "similarity": "The id of the other one.",
    "models": "The model's name.",
    "factors": "The factor's number, from 1.",
    "scenarios": "The scenario's name.",
    "experiments": "The experiment's name.",
    "jobs": "The `id` from the reply that started the job.",
    "imports": "The `id` of the import's job.",
    "evaluations": "The `id` of the evaluation's job.",
    "exports": "What to export.",
    "keys": "The key's `id`, which is not the key itself.",
}


def _in_url(schema: Json) -> Json:
    plain = {key: value for key, value in schema.items() if key not in ("anyOf", "title", "description", "examples")}
    if plain.get("default") in ("", [], {}):
        del plain["default"]
    if "anyOf" in schema:
        plain |= _in_url(next(form for form in schema["anyOf"] if form.get("type") not in ("null", "object")))
    return plain | ({"items": _in_url(plain["items"])} if "items" in plain else {})


def as_sent(parameter: Json, path: str) -> Json:
    name = parameter["name"]
    if parameter["in"] == "path":
        usual = IN_PATH.get(path.partition(f"/{{{name}}}")[0].rpartition("/")[2], "")
    else:
        usual = MEANINGS.get(name, "")
    return parameter | {"description": parameter.get("description", usual), "schema": _in_url(parameter["schema"])}
