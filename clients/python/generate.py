"""Writes the client's types and routes from this checkout's OpenAPI document, and its sync form from its async form.

With `--check` it writes nothing, and fails if a file is out of date.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from app.api.application import create_app
from app.settings import Settings

PACKAGE = Path(__file__).parent / "likewise_client"
HEADER = "# Made by clients/python/generate.py. Do not edit.\n"
TYPE_OPTIONS = """
    --input-file-type openapi --openapi-scopes schemas paths parameters --use-operation-id-as-name
    --output-model-type typing.TypedDict --no-use-closed-typed-dict --target-python-version 3.11
    --use-generic-container-types --use-standard-collections --strict-nullable --collapse-root-models
    --disable-timestamp --no-formatters
"""
TO_SYNC = {
    r"\b(async|await) ": "",
    r"\bAsync(?=[A-Z])": "",
    r"\b_async\b": "_sync",
    r"\basync_": "",
    r"\ba(close|read|iter_bytes)\b": r"\1",
    r"__a(enter|exit)__": r"__\1__",
    r"for (\w+) in (.+):\n +yield \1\n": r"yield from \2\n",
}
API = '''
from pathlib import Path
from typing import Unpack, cast
from collections.abc import Sequence

from likewise_client import types
from likewise_client._async.transport import AsyncTransport
from likewise_client._encoding import Id, segment

class AsyncApi:
    """Each route as a method that is named by its `operationId`. Keyword arguments are its query."""

    def __init__(self, transport: AsyncTransport, dataset: str) -> None:
        self._call = transport.call
        self._dataset = f"/v1/datasets/{segment(dataset)}"
'''


def run(module: str, *arguments: str, text: str) -> str:
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def formatted(path: Path, source: str) -> str:
    name = f"--stdin-filename={path}"
    source = run("ruff", "check", "--quiet", "--fix-only", name, text=HEADER + source.removeprefix(HEADER))
    return run("ruff", "format", name, text=source)


def types(document: dict[str, Any]) -> str:
    source = run("datamodel_code_generator", *TYPE_OPTIONS.split(), text=json.dumps(document))
    source = re.sub(r"(?m)^#.*\n", "", source).replace("ParametersQuery", "Query")
    # The client writes a datetime as text, so one may stand wherever a request takes a time.
    source = re.sub(r"\b(time|available_from|expires_at)(: NotRequired\[)(?=str \| float)", r"\1\2datetime | ", source)
    source = re.sub(r"\b(since|until)(: NotRequired\[)", r"\1\2datetime | ", source)
    return source.replace("from typing import", "from datetime import datetime\nfrom typing import", 1)


def type_of(schema: dict[str, Any]) -> str:
    if schema.get("type") == "array":
        return f"Sequence[{type_of(schema['items'])}]"
    return "types." + str(schema["$ref"]).rpartition("/")[2]


def method(verb: str, path: str, operation: dict[str, Any]) -> str:
    name = operation["operationId"]
    path = path.replace("/v1/datasets/{dataset}", "{self._dataset}")
    parameters = ["self", *(f"{part}: Id" for part in re.findall(r"{(\w+)}", path))]
    path = re.sub(r"{(\w+)}", r"{segment(\1)}", path)
    arguments = [repr(name), repr(verb.upper()), f"f{path!r}"]
    if body := operation.get("requestBody"):
        content = body["content"].get("application/json")
        kind = type_of(content["schema"]) if content else "bytes | Path"
        parameters.append(f"body: {kind}" if body.get("required") or not content else f"body: {kind} | None = None")
        arguments.append("body=body")
    if any(parameter["in"] == "query" for parameter in operation.get("parameters", [])):
        parameters.append(f"**query: Unpack[types.{name.title().replace('_', '')}Query]")
        arguments.append("query=query")
    replies = {
        type_of(content["schema"]) if media == "application/json" else "bytes"
        for status, response in operation["responses"].items()
        if status.startswith("2")
        for media, content in response.get("content", {}).items()
    }
    reply = " | ".join(sorted(replies, reverse=True))
    call = f"await self._call({', '.join(arguments)})"
    return f"""
    async def {name}({", ".join(parameters)}) -> {reply or None}:
        {f"return cast({reply!r}, {call})" if reply else call}
"""


def sources() -> Iterator[tuple[Path, str]]:
    document = create_app(Settings()).openapi()
    yield PACKAGE / "types.py", types(document)
    api = API + "".join(
        method(verb, path, operation) for path, verbs in document["paths"].items() for verb, operation in verbs.items()
    )
    yield PACKAGE / "_async/api.py", api
    for name in ("api.py", "client.py", "transport.py"):
        source = api if name == "api.py" else (PACKAGE / "_async" / name).read_text("utf-8")
        for pattern, replacement in TO_SYNC.items():
            source = re.sub(pattern, replacement, source)
        yield PACKAGE / "_sync" / name, source


if __name__ == "__main__":
    for path, source in sources():
        source = formatted(path, source)
        if "--check" not in sys.argv:
            path.write_text(source, "utf-8")
        elif path.read_text("utf-8") != source:
            sys.exit(f"{path} is out of date. Run `uv run python clients/python/generate.py`.")
