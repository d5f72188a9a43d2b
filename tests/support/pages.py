"""Runs the `console` blocks of a page of the docs, and compares what they print with what the page shows."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.servers import COMMAND

SEPARATOR = "=== next command ==="


def _same(shown, real):
    """Numbers are shown rounded."""
    if isinstance(shown, dict):
        # A list's id is new each time, and a page may leave it out.
        shown, real = (
            {k: v for k, v in each.items() if k != "list_id"} if isinstance(each, dict) else each
            for each in (shown, real)
        )
        return isinstance(real, dict) and shown.keys() == real.keys() and all(_same(shown[k], real[k]) for k in shown)
    if isinstance(shown, list):
        return isinstance(real, list) and len(shown) == len(real) and all(map(_same, shown, real))
    if isinstance(shown, float):
        return real == pytest.approx(shown, abs=10.0 ** -len(str(shown).partition(".")[2]))
    return shown == real


def run_page(page, client, folder=None, home=None):
    """Returns how many replies were compared. A command with no reply shown need only succeed.

    The page's `likewise` commands work on `home`.
    """
    steps = []
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command = re.match(r".*<<'?END'?\n(?s:.*?)\nEND\n|(?:.*\\\n|.*'[{\[]\n(?s:.*?)[}\]]')*.*\n", step).group()
            steps.append((command, step[len(command) :].strip()))
    script = "".join(f"{command}echo '{SEPARATOR}'\n" for command, _ in steps)
    script = script.replace("localhost:8000", f"127.0.0.1:{client.base_url.port}")
    environment = os.environ | {
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
        "LIKEWISE_HOME": str(home or ""),
    }
    done = subprocess.run(
        ["bash", "-ec", script], capture_output=True, text=True, check=True, cwd=folder, env=environment
    )
    for (command, shown), printed in zip(steps, done.stdout.split(SEPARATOR), strict=False):
        if shown.startswith(("{", "[")):
            assert _same(json.loads(shown), json.loads(printed)), f"{command}printed {printed}"
        elif shown:
            assert printed.split() == shown.split(), command
        else:
            assert '"about:blank"' not in printed, f"{command}printed {printed}"
    return sum(bool(shown) for _, shown in steps)
