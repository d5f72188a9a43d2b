import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Only so that a broken test ends.
PATIENCE_MILLISECONDS = 90_000


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, NAMES)), None)
    if program is None:
        assert not os.environ.get("CI"), "the browser tests must run in CI"
        pytest.skip(f"there is no browser: put one of {', '.join(NAMES)} on the PATH")
    expect.set_options(timeout=PATIENCE_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a page of a server. The test fails if the page logs an error or asks any other host for anything."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []
    context.set_default_timeout(PATIENCE_MILLISECONDS)

    def open_(client, path, expected_statuses=()):
        page, origin = context.new_page(), str(client.base_url).rstrip("/")

        def logged(message):
            # The browser itself logs each refusal by the API.
            if message.type == "error" and not any(
                f"status of {status}" in message.text for status in expected_statuses
            ):
                faults.append(message.text)

        page.on("console", logged)
        page.on("pageerror", faults.append)
        page.on(
            "request", lambda request: request.url.startswith((origin, "data:", "blob:")) or faults.append(request.url)
        )
        page.goto(origin + path)
        return page

    yield open_
    context.close()
    assert faults == []
