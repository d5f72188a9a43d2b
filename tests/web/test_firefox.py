"""The main flows in Firefox. Playwright drives only its own build of that, so this uses Mozilla's driver."""

import os
import shutil
import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.errors import NoSuchElementException, StaleElementException
from marionette_driver.marionette import Marionette

# Only so that a broken test ends.
PATIENCE_SECONDS = 90


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        assert not os.environ.get("CI"), "the browser tests must run in CI"
        pytest.skip("there is no Firefox on the PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # With no names resolved, it can reach only the test's server.
    prefs = {"network.dns.disabled": True, "network.proxy.type": 0}
    log = str(tmp_path / "gecko.log")
    driver = Marionette(bin=os.path.realpath(program), port=port, headless=True, prefs=prefs, gecko_log=log)
    try:
        driver.start_session()
        yield driver
    finally:
        driver.cleanup()


def test_importing_rating_explaining_and_saving_a_scenario(firefox, data, tmp_path):
    wait = Wait(firefox, PATIENCE_SECONDS, ignored_exceptions=(NoSuchElementException, StaleElementException))

    def find(xpath):
        return wait.until(lambda _: firefox.find_element(By.XPATH, xpath), message=xpath)

    def click(xpath):
        wait.until(lambda _: find(xpath).click() or True)

    def field(label):
        return find(f"//*[@id=//label[.='{label}']/@for]")

    data.with_films()
    (file := tmp_path / "ratings.csv").write_text("user,item,rating\nann,jedi,5\n")
    firefox.navigate(f"{data.client.base_url}/datasets/{data.name}/import")
    find("//input[@type='file']").send_keys(str(file))
    find("//p[contains(., '1 row can be stored')]")
    click("//button[.='Import']")
    find("//h2[.='Imported ratings.csv']")
    assert data.history("ann") == [("jedi", "rating", 5)]

    click("//a[.='Try it']")
    click("//button[@aria-label='5 of 5: Jedi']")
    find("//button[@aria-label='Take back Jedi']")

    firefox.navigate(f"{data.client.base_url}/datasets/{data.name}/users/ann")
    click("//ol//button")
    find("//dialog[@open]//p[contains(., 'is the score of')]")
    click("//button[.='Close']")
    click("//button[.='Make list 1 a scenario']")
    field("Name").send_keys("front")
    field("Length").send_keys("3")
    click("//button[.='Save']")
    find("//h1[.='front']")
    assert len(data.top("ann", scenario="front")) == 3

    click("//a[.='Outcomes']")
    find("//td[.='front']")
    firefox.go_back()
    find("//h1[.='front']")
