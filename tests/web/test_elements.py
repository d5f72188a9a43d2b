"""The served script and its elements, in a shop on another origin."""

import csv
import json
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.client import Dataset
from tests.support.servers import client_for, eventually, free_port, running

HOSTILE = "<img src=x onerror=alert(1)>{id}"
FAR_DOWN = '<div style="height: 200vh"></div>'


class Shop(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("text/html; charset=utf-8", self.server.html if self.path == "/" else "A product")

    def do_POST(self):
        secret = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["guest_secret"]
        request = {"guest_secret": secret, "event_types": ["impression", "click", "purchase"]}
        self.answer("application/json", json.dumps(self.server.data.call("POST", "/tokens", request)))

    def answer(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as site:
        site.url = f"http://localhost:{site.server_port}"
        threading.Thread(target=site.serve_forever, daemon=True).start()
        with running(home=tmp_path_factory.mktemp("home"), auto_train=False, cors_origins=[site.url]) as site.client:
            yield site
        site.shutdown()


@pytest.fixture
def shop(site, request):
    site.data = data = Dataset(site.client, request.node.name[:60])
    data.load("items", "item_id,title,price\nteapot,Teapot,18\nteacup,Teacup,4\nkettle,Kettle,30\nmug,Mug,6")
    data.call("PUT", "/items/odd", {"attributes": {"title": HOSTILE, "url": " Java\tScript:alert(1)"}})
    data.call("PUT", "", {"public_attributes": ["price", "url"]})
    data.call("PUT", "/scenarios/front", {"n": 2, "pin": ["teapot", "teacup"]})
    return data


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        yield page
    assert faults == []


@pytest.fixture
def show(site, shop, page):
    def open_(body, consent=True):
        script = f'src="{site.client.base_url.join("/likewise.js")}" data-dataset="{shop.name}" data-token="/token"'
        site.html = f'<!doctype html><script {script} data-consent="{str(consent).lower()}"></script>{body}'
        page.goto(site.url)

    return open_


def seen(shop):
    rows = csv.DictReader(shop.send("GET", "/exports/impressions", format="csv").text.splitlines())
    return sorted(row["item_id"] for row in rows)


def events(shop, user):
    return [row[:2] for row in shop.history(user)] if shop.send("GET", f"/users/{user}").is_success else []


def test_a_seen_card_a_click_and_a_purchase_reach_the_report(show, page, shop):
    row = '<likewise-list scenario="front" link="/products/{id}"></likewise-list>'
    show(f'{row}{FAR_DOWN}<likewise-list n="3"></likewise-list>')
    expect(page.locator("li")).to_have_count(5)
    assert len(set(page.locator("li").all_inner_texts())) == 5
    eventually(lambda: seen(shop))
    assert seen(shop) == ["teacup", "teapot"]
    page.locator("li").last.scroll_into_view_if_needed()
    eventually(lambda: len(seen(shop)) == 5)
    guest = page.evaluate("likewise.user")

    # The link leaves the page long before the next batch is due, for one that has no script.
    page.get_by_role("link", name="Teapot").press("Enter")
    expect(page.locator("body")).to_have_text("A product")
    eventually(lambda: events(shop, guest))

    show("The checkout")
    assert page.evaluate("likewise.identify()") == guest
    page.evaluate("likewise.flush()")
    page.evaluate("likewise.track({type: 'purchase', item: 'teapot', order: '1'})")
    page.close(run_before_unload=True)
    eventually(lambda: shop.get("/reports")["total"]["purchases"])
    shop.events({"user": guest, "item": "teapot", "type": "purchase", "order": "1", "price": 18})
    [front] = [row for row in shop.results("/reports") if row["id"] == "front"]
    assert (front["lists"], front["clicks"], front["purchases"], front["revenue"]) == (1, 1, 1, 18)
    assert len(seen(shop)) == 5


def test_nothing_is_stored_or_tracked_without_consent(show, page, shop):
    show('<likewise-list scenario="front"></likewise-list>', consent=False)
    page.locator("li").first.click()
    page.evaluate("likewise.flush()")
    guest, stored = page.evaluate("likewise.user"), "localStorage.length + sessionStorage.length + document.cookie"
    assert (page.evaluate(stored), seen(shop), events(shop, guest)) == ("0", [], [])

    page.evaluate("likewise.consent(true)")
    eventually(lambda: seen(shop) == ["teacup", "teapot"])
    page.locator("li").last.click(button="middle")
    assert eventually(lambda: events(shop, guest)) == [("teacup", "click")]
    assert page.evaluate(stored) == "1"
    page.evaluate("likewise.consent(false)")
    assert page.evaluate("likewise.identify()") != guest
    assert page.evaluate(stored) == "0"


def test_a_hidden_tab_sees_nothing(show, page, shop):
    hide = "<script>Object.defineProperty(document, 'hidden', {get: () => !window.shown})</script>"
    show(f'{hide}<likewise-list scenario="front"></likewise-list>')
    expect(page.locator("li")).to_have_count(2)
    page.wait_for_timeout(800)
    page.evaluate("likewise.flush()")
    assert seen(shop) == []
    page.evaluate("window.shown = true; document.dispatchEvent(new Event('visibilitychange'))")
    eventually(lambda: seen(shop) == ["teacup", "teapot"])


def test_a_template_keeps_text_as_text_and_rows_fold_away(show, page):
    card = '<a href="{url}" onclick="{title}">{title}</a><img src="{url}"><b data-if="{price}">{price:USD}</b>'
    show(f"""
        <likewise-list id="row" filter='id = "odd"'><h2>Ours</h2><template>{card}</template></likewise-list>
        <likewise-list id="wrong" filter="colour = 1"><h2>Wrong</h2></likewise-list>
        <likewise-list id="empty" filter="price > 99"><h2>Empty</h2></likewise-list>""")
    row = page.locator("#row")
    expect(row.locator("li")).to_have_text([HOSTILE])
    assert row.locator("li").evaluate("li => [...li.children].map(c => [c.localName, c.attributes.length])") == [
        ["a", 0]
    ]
    expect(page.locator("[aria-busy]")).to_have_count(0)
    expect(page.get_by_role("heading")).to_have_text(["Ours"])

    row.evaluate("row => row.setAttribute('filter', 'price = 30')")
    expect(row.locator("li")).to_have_text(["Kettle$30.00"])
    page.route("**/pages", lambda route: route.abort())
    row.evaluate("row => row.reload()")
    expect(row).to_be_hidden()


def test_the_search_box_is_a_combobox_that_shows_only_the_latest_reply(show, page, shop):
    show('<likewise-search link="#{id}"></likewise-search>')
    box, options, held = page.get_by_role("combobox", name="Search"), page.get_by_role("option"), []
    page.route("**/recommendations", lambda route: held.append(route), times=1)
    box.fill("kettle")
    eventually(lambda: page.wait_for_timeout(20) or held)
    box.fill("tea")
    expect(options).to_have_count(2)
    held[0].continue_()
    expect(page.get_by_role("status")).to_have_text("Matches: 2")

    box.press("Escape")
    expect(box).to_have_attribute("aria-expanded", "false")
    box.press("ArrowDown")
    expect(options).to_have_count(2)
    box.press("ArrowUp")
    expect(box).to_have_attribute("aria-activedescendant", options.last.get_attribute("id"))
    chosen = options.last.get_attribute("data-item")
    # This Enter confirms an input method's text.
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(options.last).to_have_attribute("aria-selected", "true")
    box.press("Enter")
    page.wait_for_url(f"**/#{chosen}")
    assert eventually(lambda: events(shop, page.evaluate("likewise.user"))) == [(chosen, "click")]


def test_browsing_the_example_shop_changes_its_rows_and_fills_its_report(page):
    port, script = free_port(), Path(__file__).parents[2] / "examples/shop/run.py"
    command = [sys.executable, script, "--port", str(port), "--likewise-port", str(free_port())]
    with subprocess.Popen(command) as process:
        try:
            with client_for(port) as client:
                eventually(lambda: is_serving(client) or process.poll() is not None, seconds=300)
            page.goto(f"http://127.0.0.1:{port}")
            expect(page.locator("#home li")).to_have_count(7)
            page.get_by_role("button", name="Allow").click()
            page.get_by_role("combobox").fill("toy story")
            page.get_by_role("option").first.click()
            expect(page.locator("#similar")).to_contain_text("Toy Story 2")
            page.get_by_role("button", name="Buy for").click()
            expect(page.get_by_role("heading", name="Because you liked Toy Story")).to_be_visible()
            expect(page.locator("#report tr", has_text="search")).to_contain_text("$4.50")

            page.get_by_role("button", name="Sign in").click()
            page.wait_for_function("likewise.user === 'member' && !document.querySelector('[aria-busy]')")
            expect(page.get_by_role("heading", name="Because you liked Toy Story")).to_be_visible()
        finally:
            # The page asks for the report for as long as it is open.
            page.close()
            process.terminate()


def is_serving(client):
    with suppress(httpx.TransportError):
        return client.get("/").is_success
