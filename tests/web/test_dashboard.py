import json
import re
import subprocess

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.client import SPACE, segment
from tests.support.dashboard import agreeing, button, expect_fault, field, panel, settled
from tests.support.servers import kept_key, running

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>'\"$(x)"


def test_the_first_run_loads_the_demo_and_a_guests_list_follows_each_click(visit, tmp_path):
    with running(home=tmp_path, auto_train=False) as client:
        page = visit(client, "/")
        button(page, "Load the demo").click()
        picks = panel(page, "Picked for you")
        expect(picks.locator(".because").first).to_have_text("popular with everyone")

        page.get_by_role("searchbox").fill("toy story")
        button(panel(page, "Find what you know"), "5 of 5: Toy Story").click()
        expect(picks.locator(".because").first).to_have_text("because you liked Toy Story")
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
    expect(page.get_by_role("columnheader", name="rating → Rating or quantity")).to_be_visible()
    page.get_by_label("Dataset").fill(data.name)
    page.get_by_label("Dataset").blur()
    page.get_by_role("combobox", name="Rating or quantity", exact=True).select_option("second")
    expect(page.locator(".verdict")).to_have_text("2 rows can be stored · 1 rejected · ratings from 4 to 5")
    data.refusal(404, "GET", "")
    button(page, "Import").click()
    expect(panel(page, "Imported scores.csv")).to_contain_text("line 4")
    assert sorted(data.history("a")) == [("x", "rating", 5), ("y", "rating", 4)]
    page.get_by_role("link", name=f"Open {data.name}").click()
    expect(page.locator(".counts")).to_contain_text(["2ratings"])


def test_a_model_is_made_edited_rolled_back_and_compared(visit, data):
    data.with_demo()
    page = visit(data.client, f"/datasets/{data.name}/models", expected_statuses=[404, 422])
    asked, name, k = agreeing(page), field(page, "Name"), field(page, "k")
    for wrong, said in (("My Model", "Try “my-model”"), ("svd", "svd exists already")):
        name.fill(wrong)
        name.press("Enter")
        expect_fault(name, said)
    name.fill("narrow")
    field(page, "Algorithm").select_option("together")
    name.press("Enter")
    expect(page.locator(".failure")).to_contain_text("No order has two items")
    data.refusal(404, "GET", "/models/narrow")
    field(page, "Algorithm").select_option("item-knn")
    k.fill("0")
    k.press("Enter")
    expect_fault(k, "greater than or equal to 1")
    k.fill("20")
    expect(field(page, "on").locator(":checked")).to_have_text("evidence (default)")
    field(page, "measure").select_option("pearson")
    expect(field(page, "on").locator(":checked")).to_have_text("ratings (default)")
    k.press("Enter")
    expect(page.get_by_role("row", name="narrow")).to_contain_text("ready")
    expect(k).to_have_value("20")

    for other in ("auto", "content", "user-knn", "item-knn", "svd"):
        page.get_by_role("checkbox", name=other, exact=True).uncheck()
    button(page, "Evaluate").click()
    page.wait_for_function("() => sessionStorage.jobs.includes('Evaluating')")
    page.reload()
    expect(page.locator(".job")).to_contain_text("Done.")
    chart = panel(page, "Comparison")
    expect(chart.locator(".track i")).to_have_count(2)
    [evaluation] = data.results("/evaluations")
    ndcg = evaluation["results"][1]["metrics"]["ndcg"]
    expect(chart).to_contain_text("{value:.3f}{low:.3f} to {high:.3f}".format(**ndcg))
    expect(chart).to_contain_text(evaluation["comparison"]["summary"])

    page.get_by_role("link", name="narrow", exact=True).click()
    expect(page.locator("h1")).to_have_text("narrow")
    k.fill("30")
    field(page, "max_rows").fill("null")
    k.press("Enter")
    expect(panel(page, "State")).to_contain_text("version before")
    assert data.get("/models/narrow")["params"].items() >= {"k": 30, "measure": "pearson", "on": "ratings"}.items()
    assert (asked, data.get("/models/narrow")["params"]["max_rows"]) == ([], None)
    button(page, "Roll back").click()
    expect(k).to_have_value("20")
    button(page, "Release").click()
    expect(button(page, "Release")).to_have_count(0)
    button(page, "Delete").click()
    expect(page.locator("h1")).to_have_text("Models")
    data.refusal(404, "GET", "/models/narrow")


def test_a_users_page_explains_the_score_that_was_clicked_and_copies_curl(visit, demo):
    page = visit(demo.client, "/datasets/demo/users/u1", expected_statuses=[422])
    expect(panel(page, "Neighbors")).to_contain_text("in common, such as")
    for place, model in enumerate(("auto", "item-knn", "user-knn"), 1):
        best = demo.results("/users/u1/recommendations", model=model, preview=True)[0]
        panel(page, f"List {place}").locator("li button").first.click()
        expect(panel(page, "The score").locator(".verdict strong")).to_have_text(f"{best['score']:.2f}")
        terms = panel(page, "The score").locator("td:last-child").all_text_contents()
        *parts, total = (float(term.replace("−", "-")) for term in terms)
        assert [sum(parts), total] == pytest.approx([best["score"]] * 2, abs=0.01)
        if model == "user-knn":
            page.reload()
            expect(panel(page, "The predicted rating")).to_contain_text("Each neighbor adds")
        page.keyboard.press("Escape")

    by_neighbors = panel(page, "List 3")
    for text, shown in (("genre = 'Drama'", "Did you mean 'genres'"), ("title = 'Casablanca'", "Casablanca")):
        field(page, "Filter").fill(text)
        field(page, "Filter").press("Enter")
        expect(by_neighbors).to_contain_text(shown)
    button(by_neighbors, "Copy as a curl call").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    reply = json.loads(subprocess.check_output(page.evaluate("navigator.clipboard.readText()"), shell=True))
    assert [result["title"] for result in reply["results"]] == by_neighbors.get_by_role("link").all_text_contents()
    button(page, "Make list 1 a scenario").click()
    expect(page.locator("h1")).to_have_text("A new scenario")
    expect(field(page, "Filter")).to_have_value("title = 'Casablanca'")


def test_a_guest_is_never_said_to_like_what_they_rated_low_and_a_double_click_rates_once(visit, demo):
    page = visit(demo.client, "/datasets/demo/try")
    found, picks = panel(page, "Find what you know"), panel(page, "Picked for you")
    for title, stars in (("Toy Story", 4), ("Pulp Fiction", 1), ("Toy Story 2", 1)):
        page.get_by_role("searchbox").fill(title)
        button(found, f"{stars} of 5: {title}").click()
    settled(page)
    assert not re.search("Pulp Fiction|Toy Story 2", " ".join(picks.locator(".because").all_text_contents()))
    picks.locator(".stars button").first.dblclick(delay=150)
    settled(page)
    expect(panel(page, "You said").locator(".chip")).to_have_count(4)
    page.set_viewport_size({"width": 360, "height": 800})
    assert picks.locator(".stars button").first.bounding_box()["width"] >= 44


def test_the_factors_and_the_learned_curves_can_be_read_without_a_mouse(visit, demo):
    page = visit(demo.client, "/datasets/demo/factors")
    page.get_by_text("The figures").press("Enter")
    largest = demo.get("/models/svd/factors/map", n=1)["singular_values"][0]
    expect(page.get_by_text(f"factor 1: {largest:.4g}")).to_be_visible()
    page.goto(f"{demo.client.base_url}/datasets/demo/models/auto")
    auto = demo.get("/models/auto")
    expect(panel(page, "What it learned").get_by_role("img")).to_have_count(len(auto["weights"]["curves"]))
    expect(panel(page, "On held-out rows")).to_contain_text(f"{auto['held_out']['ndcg']['blend']['value']:.3f}")


def test_back_goes_one_page_back_to_where_it_was_scrolled(visit, demo):
    page = visit(demo.client, "/datasets/demo/users")
    page.get_by_role("link", name="u1", exact=True).click()
    expect(page.locator("h1")).to_have_text("u1")
    field(page, "Model of list 1").select_option("svd")
    settled(page)
    page.get_by_role("link", name="Skip to the page").press("Enter")
    link = panel(page, "History").get_by_role("link").first
    link.scroll_into_view_if_needed()
    scrolled = page.evaluate("scrollY")
    assert scrolled > 0
    link.click()
    expect(panel(page, "Audience")).to_be_visible()
    page.go_back()
    page.wait_for_function("(y) => Math.abs(scrollY - y) < 2", arg=scrolled)
    page.go_back()
    expect(page.locator("h1")).to_have_text("Users")


def test_on_every_page_hostile_text_stays_text_nothing_overflows_and_axe_finds_nothing(visit, data):
    attributes = {"title": HOSTILE, "genres": ["SciFi", HOSTILE], HOSTILE: "x" * 300, "page": "javascript:alert(3)"}
    data.with_films().call("PUT", "", {"item_attributes": {"page": "link"}})
    data.call("PUT", f"/items/{segment(HOSTILE)}", {"attributes": attributes})
    for user, items in {HOSTILE: [HOSTILE, *SPACE[:3]], "s1": [HOSTILE], "s2": [HOSTILE]}.items():
        for item in items:
            data.rate(user, item, 5)
    data.train().call("PUT", "/scenarios/front", {"pin": [HOSTILE], "include_seen": True})
    data.call("PUT", "/experiments/trial", {"scenario": "front", "variants": {"a": {}, "b": {"q": HOSTILE}}})
    data.top("s0", scenario="front")
    page, own, axe = visit(data.client, "/"), segment(HOSTILE), Axe()
    page.on("dialog", lambda dialog: pytest.fail(dialog.message))
    with_text = ["/try?q=onerror", "/items", f"/items/{own}", "/users?q=img", f"/users/{own}", "/factors", "/settings"]
    with_text += ["/scenarios/front", "/outcomes/trial"]
    others = ["", "/models", "/models/auto", "/scenarios", "/outcomes", "/outcomes/_new", "/import"]
    violations = []
    for path in [*(f"/datasets/{data.name}{each}" for each in with_text + others), "/", "/keys"]:
        page.set_viewport_size({"width": 1280, "height": 800})
        reply = page.goto(f"{data.client.base_url}{path}")
        assert "default-src 'none'; script-src 'self';" in reply.headers["content-security-policy"]
        settled(page)
        if path.removeprefix(f"/datasets/{data.name}") in with_text:
            assert HOSTILE in page.locator("main").text_content(), path
        assert page.locator("main img, main script, main a[href^=javascript], .failure").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 1280, path
        for fault in axe.run(page).response["violations"]:
            violations.append((path, fault["id"], fault["nodes"][0]["html"]))
        page.set_viewport_size({"width": 360, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.evaluate("[...document.querySelectorAll('.scroll')].every((e) => e.scrollWidth <= 360)"), path
    assert not violations, "\n".join(map(str, violations))


def test_an_untrained_dataset_says_so_and_a_picture_is_shown(visit, data):
    data.call("PUT", "/items/x", {"attributes": {"image": f"{data.client.base_url}/assets/icon.svg"}})
    data.rate("a", "x", 5)
    page = visit(data.client, f"/datasets/{data.name}/items/x", expected_statuses=[404])
    expect(page.locator("img.picture")).to_be_visible()
    expect(panel(page, "Audience")).to_contain_text("not trained yet")
    page.goto(f"{data.client.base_url}/datasets/{data.name}/users/nobody")
    expect(page.locator(".failure")).to_contain_text("There is no user 'nobody'")


def test_it_asks_for_the_key_and_the_docs_need_no_other_host(visit, tmp_path):
    with running(home=tmp_path, auto_train=False, api_key="secret") as client:
        page = visit(client, "/keys", expected_statuses=[401])
        for key, shown in (("wrong", "That key is not valid."), ("secret", "No key is stored.")):
            field(page, "Key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(shown)).to_be_visible()
        field(page, "What it is for").fill("a test")
        button(page, "Create").click()
        key = page.locator("code").text_content()
        assert client.get("/v1/datasets", headers={"Authorization": f"Bearer {key}"}).status_code == 200
        page.get_by_role("link", name="API").click()
        expect(page.get_by_text("Recommend for user")).to_be_visible()


def test_the_link_of_the_start_signs_in_and_leaves_no_key_in_the_address_or_a_request(visit, likewise):
    client = likewise.serve("--access-log", open="false", auto_train="false")
    page = visit(client, f"/#key={(key := kept_key(likewise.home))}")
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
    expect(page.locator(".failure")).to_contain_text("“Order of dates”")
    expect(button(page, "Import")).to_be_hidden()
    page.get_by_label("Order of dates").select_option("dmy")
    expect(page.locator(".verdict")).to_contain_text("Apr 3, 2024 to Jun 5, 2024")
    page.get_by_label("Dataset").fill(films.name)
    page.get_by_label("Dataset").blur()
    expect(page.get_by_text("It exists, and the files are added to it.")).to_be_visible()


def test_a_job_that_ends_leaves_another_page_as_it_is(visit, films):
    page, held = visit(films.client, f"/datasets/{films.name}/models", [404]), []
    page.route(
        "**/models/late", lambda route: held.append(route) if route.request.method == "PUT" else route.continue_()
    )
    page.get_by_label("Name", exact=True).fill("late")
    button(page, "Create and train").click()
    expect(page.locator(".job")).to_contain_text("Training late")
    page.get_by_role("link", name="Keys").click()
    page.get_by_label("What it is for").fill("half typed")
    held[0].continue_()
    expect(page.get_by_text("late is ready")).to_be_visible()
    expect(page.locator(".job")).to_contain_text("Done.")
    expect(page.get_by_label("What it is for")).to_have_value("half typed")
