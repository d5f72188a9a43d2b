import json
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.client import ROMANCE, SPACE, Dataset, segment
from tests.support.servers import kept_key, running

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>'\"$(x)"


def panel(page, title):
    return page.locator("section.panel").filter(has=page.get_by_role("heading", name=title, exact=True))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def settled(page):
    expect(page.locator("main h1")).to_be_visible()
    expect(page.locator(".loading, [aria-busy]")).to_have_count(0)


def test_the_first_run_loads_the_demo_and_a_guests_list_follows_each_click(visit, tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        page = visit(client, "/")
        button(page, "Load the demo").click()
        picks = panel(page, "Picked for you")
        expect(picks.locator(".because").first).to_have_text("popular with everyone")

        page.get_by_role("searchbox").fill("toy story")
        button(panel(page, "Find what you know"), "5 of 5: Toy Story").click()
        expect(picks.locator(".because")).to_have_text(["because you liked Toy Story"] * 12)
        expect(picks).to_contain_text("Toy Story 2")

        # By keyboard, on a card.
        button(picks, "5 of 5: Toy Story 2").press("Enter")
        expect(picks.get_by_role("heading", name="Toy Story 2")).to_have_count(0)
        expect(picks.locator(".because").first).to_contain_text("Toy Story 2")
        shown = picks.locator("h3").all_text_contents()
        picks.get_by_role("link").first.click()
        expect(page.locator("h1")).to_have_text(shown[0])
        page.go_back()
        expect(picks.locator("h3")).to_have_text(shown)
        expect(page.get_by_role("searchbox")).to_have_value("toy story")
        assert client.get("/v1/datasets/demo").json()["counts"]["ratings"] == 30_073


def test_an_import_shows_its_guesses_and_takes_corrections(visit, data, tmp_path):
    (file := tmp_path / "scores.csv").write_text("item;user;rating;second\nx;a;1;5\ny;a;2;4\nx;b;3;oops\n")
    page = visit(data.client, "/")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("columnheader", name="rating → Rating")).to_be_visible()
    page.get_by_label("Dataset").fill(data.name)
    page.get_by_label("Dataset").blur()
    page.get_by_role("combobox", name="Rating", exact=True).select_option("second")
    expect(page.locator(".verdict")).to_have_text("2 rows can be stored · 1 rejected · ratings from 4 to 5")
    data.refusal(404, "GET", "")
    button(page, "Import").click()
    expect(panel(page, "Imported scores.csv")).to_contain_text("line 4")
    assert sorted(data.history("a")) == [("x", "rating", 5), ("y", "rating", 4)]
    page.get_by_role("link", name=f"Open {data.name}").click()
    expect(page.locator(".counts")).to_contain_text("2ratings")


def test_a_model_is_made_from_its_form_and_compared_with_intervals(visit, server):
    data = Dataset(server, "compared").with_demo()
    page = visit(server, f"/datasets/{data.name}/models", expected_statuses=[422])
    page.get_by_label("Name", exact=True).fill("narrow")
    page.get_by_role("textbox", name=re.compile("^k ")).fill("0")
    button(page, "Create and train").click()
    expect(page.get_by_role("alert")).to_contain_text("greater than or equal to 1")
    page.get_by_role("textbox", name=re.compile("^k ")).fill("7")
    page.get_by_role("combobox", name=re.compile("^clip ")).select_option("false")
    page.get_by_label("Name", exact=True).press("Enter")
    expect(page.get_by_role("row", name="narrow")).to_contain_text("ready")
    assert data.get("/models/narrow")["params"].items() >= {"k": 7, "clip": False}.items()

    for name in ("auto", "content", "user-knn", "item-knn", "svd"):
        page.get_by_role("checkbox", name=name, exact=True).uncheck()
    button(page, "Evaluate").click()
    chart = panel(page, "Comparison")
    expect(chart.locator(".label")).to_have_text(["narrow", "popular"])
    expect(chart.locator(".track i")).to_have_count(2)
    ndcg = data.results("/evaluations")[0]["results"][1]["metrics"]["ndcg"]
    expect(chart.locator(".number").first).to_have_text(f"{ndcg['value']:.3f} ±{ndcg['high'] - ndcg['value']:.3f}")
    [evaluation] = data.results("/evaluations")
    expect(chart).to_contain_text(evaluation["comparison"]["summary"])
    expect(chart).to_contain_text(evaluation["protocol"]["split_reason"])
    chart.get_by_label("Measure").select_option("behind")
    expect(chart.locator(".label")).to_have_text(["popular"])


def test_a_users_page_opens_a_prediction_saves_a_scenario_and_copies_curl(visit, films):
    page = visit(films.client, f"/datasets/{films.name}/users/s0", expected_statuses=[422])
    expect(panel(page, "Taste").locator(".against").first).to_be_visible()
    expect(panel(page, "Neighbors")).to_contain_text("in common, such as")
    by_neighbors = page.locator("section.panel").filter(has=page.get_by_label("Model of list 3"))
    button(by_neighbors, "The arithmetic for Jedi").click()
    [predicted] = films.results("/users/s0/predictions", item="jedi", model="user-knn", explain=True)
    neighbor = next(reason for reason in predicted["reasons"] if reason["kind"] == "neighbor")
    assert neighbor["weight"] * neighbor["deviation"] == pytest.approx(neighbor["contribution"])
    assert ("jedi", "rating", neighbor["rating"]) in films.history(neighbor["id"])
    page.reload()
    cells = page.get_by_role("dialog").get_by_role("row", name=neighbor["id"]).get_by_role("cell")
    figures = [f"{neighbor['similarity']:.3f}", f"{neighbor['weight']:.3f}", f"{neighbor['rating']:g}"]
    expect(cells).to_contain_text([neighbor["id"], *figures])
    page.keyboard.press("Escape")

    for text, shown in (("genre = 'Drama'", "Did you mean 'genres'"), ("genres = 'Drama'", "Casablanca")):
        page.get_by_label("Filter").fill(text)
        page.get_by_label("Filter").press("Enter")
        expect(by_neighbors).to_contain_text(shown)
    expect(by_neighbors).not_to_contain_text("Jedi")
    page.get_by_label("Save the first list").fill("dramas")
    button(page, "Save").click()
    expect(page.get_by_text("?scenario=dramas")).to_be_visible()
    assert set(films.top("s0", scenario="dramas")) < set(ROMANCE)

    button(by_neighbors, "Copy as a curl call").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    reply = json.loads(subprocess.check_output(page.evaluate("navigator.clipboard.readText()"), shell=True))
    assert [result["title"] for result in reply["results"]] == by_neighbors.get_by_role("link").all_text_contents()


@pytest.mark.parametrize("width", [1280, 360])
def test_on_every_page_hostile_text_stays_text_and_nothing_overflows(visit, data, width):
    attributes = {"title": HOSTILE, "genres": ["SciFi", HOSTILE], HOSTILE: "x" * 300, "page": "javascript:alert(3)"}
    data.with_films().call("PUT", "", {"item_attributes": {"page": "link"}})
    data.call("PUT", f"/items/{segment(HOSTILE)}", {"attributes": attributes})
    for user, items in {HOSTILE: [HOSTILE, *SPACE[:3]], "s1": [HOSTILE], "s2": [HOSTILE]}.items():
        for item in items:
            data.rate(user, item, 5)
    data.train()
    page = visit(data.client, f"/datasets/{data.name}")
    page.set_viewport_size({"width": width, "height": 800})
    page.on("dialog", lambda dialog: pytest.fail(dialog.message))
    own = segment(HOSTILE)
    for path in (
        "",
        "/try?q=onerror",
        "/items",
        f"/items/{own}",
        "/users?q=img",
        f"/users/{own}",
        "/factors",
        "/models",
    ):
        reply = page.goto(f"{data.client.base_url}/datasets/{data.name}{path}")
        assert "default-src 'none'; script-src 'self';" in reply.headers["content-security-policy"]
        settled(page)
        assert (HOSTILE in page.locator("main").text_content()) == (path not in ("", "/models")), path
        assert page.locator("main img, main script, main a[href^=javascript], .failure").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path


def test_an_untrained_dataset_says_so_and_a_picture_is_shown(visit, data):
    data.call("PUT", "/items/x", {"attributes": {"image": f"{data.client.base_url}/assets/icon.svg"}})
    data.rate("a", "x", 5)
    page = visit(data.client, f"/datasets/{data.name}/items/x", expected_statuses=[404])
    expect(page.locator("img.picture")).to_be_visible()
    expect(panel(page, "Audience")).to_contain_text("not trained yet")
    page.goto(f"{data.client.base_url}/datasets/{data.name}/users/nobody")
    expect(page.get_by_role("alert")).to_contain_text("There is no user 'nobody'")


def test_it_asks_for_the_key_and_the_docs_need_no_other_host(visit, tmp_path):
    with running(home=tmp_path, auto_train=False, api_key="secret") as client:
        page = visit(client, "/keys", expected_statuses=[401])
        for key, shown in (("wrong", "That key is not valid."), ("secret", "No key is stored.")):
            page.get_by_label("Key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        button(page, "Create").click()
        key = page.locator("code").text_content()
        assert client.get("/v1/datasets", headers={"Authorization": f"Bearer {key}"}).status_code == 200
        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("Recommend for user")).to_be_visible()


def test_the_link_of_the_start_signs_in_and_leaves_no_key_in_the_address_or_a_request(visit, likewise):
    client = likewise.serve("--access-log", open="false", auto_train="false")
    key, [link] = kept_key(likewise.home), re.findall(r'Dashboard: http://[^/]+([^"]+)', likewise.log.read_text())
    likewise.log.write_text("")
    page = visit(client, link)
    expect(page.locator("h1")).to_have_text("Welcome to Likewise")
    assert page.url == f"{client.base_url}/"
    page.get_by_role("link", name="Keys").click()
    page.reload()
    expect(page.get_by_text("No key is stored.")).to_be_visible()
    page.go_back()
    expect(page.locator("h1")).to_have_text("Welcome to Likewise")
    assert not any(key in address for address in page.evaluate("navigation.entries().map((entry) => entry.url)"))
    assert "/v1/keys" in likewise.log.read_text() and key not in likewise.log.read_text()


def test_without_the_link_it_says_how_to_sign_in_and_takes_the_link_in_the_same_tab(visit, tmp_path):
    with running(home=tmp_path, auto_train=False, open=False) as client:
        page = visit(client, "/", expected_statuses=[401])
        expect(page.get_by_text("likewise keys show", exact=True)).to_be_visible()
        for key, shown in (("wrong", "That key is not valid."), (kept_key(tmp_path), "Welcome to Likewise")):
            page.goto(f"{client.base_url}/#key={key}")
            expect(page.get_by_text(shown)).to_be_visible()
            assert page.url == f"{client.base_url}/"


def test_an_ambiguous_file_shows_the_option_that_settles_it(visit, films, tmp_path):
    (file := tmp_path / "ratings.csv").write_text("user,item,rating,date\na,x,1,03/04/2024\nb,x,2,05/06/2024\n")
    page = visit(films.client, "/import")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("date_order")
    expect(button(page, "Import")).to_be_hidden()
    page.get_by_label("date_order").select_option("dmy")
    expect(page.locator(".verdict")).to_contain_text("Apr 3, 2024 to Jun 5, 2024")
    page.get_by_label("Dataset").fill(films.name)
    page.get_by_label("Dataset").blur()
    expect(page.get_by_text("It exists, and the file is added to it.")).to_be_visible()


def test_a_job_that_ends_leaves_another_page_as_it_is(visit, films):
    page, held = visit(films.client, f"/datasets/{films.name}/models"), []
    page.route("**/models/late", lambda route: held.append(route))
    page.get_by_label("Name", exact=True).fill("late")
    button(page, "Create and train").click()
    page.get_by_role("link", name="Keys").click()
    page.get_by_label("What it is for").fill("half typed")
    held[0].continue_()
    expect(page.get_by_text("late is ready")).to_be_visible()
    expect(page.get_by_text("late is ready")).to_be_hidden()
    expect(page.get_by_label("What it is for")).to_have_value("half typed")
