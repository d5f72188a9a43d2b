"""The packaging and the docs agree with the code."""

import re
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from app.api.application import create_app
from app.cli.main import cli
from app.engine.registry import ALGORITHMS
from app.formats.options import ImportOptions
from app.settings import Settings
from tests.support.pages import run_page

ROOT = Path(__file__).parents[1]


def test_every_package_is_listed_for_setuptools():
    folders = {
        file.parent.relative_to(ROOT) for top in ("app", "migrations", "data") for file in (ROOT / top).rglob("*.py")
    }
    packages = {".".join(folder.parts if folder.parts[0] == "app" else ("app", *folder.parts)) for folder in folders}
    assert set(tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]) == packages


def test_the_lock_file_names_only_the_public_registry():
    assert set(re.findall(r"\w+://[^/\"]*", (ROOT / "uv.lock").read_text())) == {
        "https://pypi.org",
        "https://files.pythonhosted.org",
    }


def spans(page):
    """Whatever stands in backticks, whole and word by word, without queries."""
    found = re.findall(r"`([^`\n]+)`", page)
    return {*found, *(word.partition("?")[0] for span in found for word in re.split(r"[ =]", span))}


def test_every_setting_command_route_and_option_is_documented():
    manual = {page.stem: spans(page.read_text()) for page in (ROOT / "docs").glob("*.md")}
    routes = {path.replace("/v1/datasets/{dataset}", "D") for path in create_app(Settings()).openapi()["paths"]}
    assert routes - set().union(*manual.values()) == set()
    settings = {f"LIKEWISE_{name.upper()}" for name in Settings.model_fields}
    assert (settings | set(get_command(cli).commands)) - manual["operations"] == set()
    assert set(ImportOptions.model_fields) - manual["data"] == set()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_every_parameter_is_described_in_its_models_section_and_its_schema(algorithm):
    sections = (ROOT / "docs/methods.md").read_text().split("\n## ")
    [section] = [text for text in sections if f"`{algorithm}`" in text.partition("\n")[0]]
    parameters = ALGORITHMS[algorithm].Parameters.model_fields
    assert set(parameters) - spans(section) == set()
    assert [name for name, field in parameters.items() if not field.description] == []


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
        return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}

    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (file or page.name)
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {file}#{anchor}"


def test_the_readmes_calls_give_the_replies_that_it_shows(likewise):
    assert run_page(ROOT / "README.md", likewise.serve("--demo", open="false", auto_train="false")) >= 4
