"""Changing things from the dashboard. None of this needs a trained model."""

import json
import os
from pathlib import Path

from playwright.sync_api import expect

from tests.formats.test_typed_formats import xlsx
from tests.support.dashboard import agreeing, button, expect_fault, field, panel, settled


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return Path(download.value.path()).read_text()


def test_a_scenario_is_previewed_saved_and_deleted_and_never_replaced_unasked(visit, data):
    data.with_films().call("PUT", "/scenarios/taken", {"n": 3})
    page = visit(data.client, f"/datasets/{data.name}/scenarios", [404, 422])
    page.set_viewport_size({"width": 360, "height": 640})
    page.get_by_role("link", name="New scenario").click()
    for name, said in (("", "Give it a name"), ("taken", "exists already")):
        field(page, "Name").fill(name)
        button(page, "Save").click()
        expect_fault(field(page, "Name"), said)
    field(page, "Name").fill("dramas")
    field(page, "Length").fill("0")
    button(page, "Save").click()
    expect_fault(field(page, "Length"), "greater than or equal to 1")
    field(page, "Length").fill("5")
    field(page, "Filter").fill("title = 'Jedi'")
    expect(panel(page, "Preview").get_by_role("link")).to_have_text(["Jedi"])
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text("dramas")
    assert data.get("/scenarios/dramas")["options"] == {"n": 5, "filter": "title = 'Jedi'"}
    for language, code in (("Python", 'recommend(scenario="dramas"'), ("element", '<likewise-list scenario="dramas"')):
        field(page, "Language").select_option(language)
        expect(page.locator("pre")).to_contain_text(code)

    data.call("PUT", "/scenarios/dramas", {"n": 7})
    with page.expect_event("dialog") as question:
        page.once("dialog", lambda dialog: dialog.dismiss())
        button(page, "Save").click()
    assert "changed elsewhere" in question.value.message
    assert data.get("/scenarios/dramas")["options"] == {"n": 7}
    agreeing(page)
    button(page, "Delete").click()
    expect(panel(page, "Yours").get_by_role("link")).to_have_text(["taken"])


def test_an_experiment_runs_to_its_end_and_the_dashboards_lists_are_in_no_report(visit, data):
    data.with_films()
    page = visit(data.client, f"/datasets/{data.name}/outcomes/_new", [404])
    agreeing(page)
    field(page, "Name").fill("shorter")
    field(page, "Scenario").select_option("home")
    field(page, "Length").last.fill("2")
    button(page, "Start").click()
    expect(panel(page, "Results")).to_contain_text("Nobody has been shown a list yet.")
    for path in ("try", "users/s0", "items/jedi", "scenarios/home"):
        page.goto(f"{data.client.base_url}/datasets/{data.name}/{path}")
        settled(page)
    assert "variant" not in data.get("/users/s1/recommendations", scenario="home", preview=True)
    served = data.get("/users/s0/recommendations", scenario="home")
    click = {"user": "s0", "item": served["results"][0]["id"], "type": "click", "list_id": served["list_id"]}
    data.call("POST", "/events", [click])

    page.get_by_role("link", name="Outcomes").click()
    expect(panel(page, "Compared").get_by_role("cell")).to_have_text(["home", "1", "1", "100%", "0", "0.00"])
    assert "home,1,1" in downloaded(page, button(page, "Download CSV"))
    page.get_by_role("link", name="shorter").click()
    field(page, "Afterwards").select_option("changed")
    button(page, "Finish").click()
    expect(page.locator(".state.kept")).to_be_visible()
    assert data.get("/scenarios/home")["options"]["n"] == 2
    assert sum(each["users"] for each in data.get("/experiments/shorter")["results"]) == 1


def test_two_files_go_into_one_dataset_and_an_import_is_undone(visit, data, tmp_path):
    orders, products = tmp_path / "orders.csv", tmp_path / "products.xlsx"
    orders.write_text("user,item,type,quantity\na,x,mug,1\n")
    products.write_bytes(xlsx(**{name: [["item_id", "title"], ["x", f"{name} mug"]] for name in ("Old", "New")}))
    page = visit(data.client, "/import")
    agreeing(page)
    page.locator("input[type=file]").set_input_files([orders, products])
    field(page, "Dataset").fill("My Shop")
    field(page, "Dataset").blur()
    expect_fault(field(page, "Dataset"), "Try “my-shop”")
    field(page, "Dataset").fill(data.name)
    field(page, "Dataset").blur()
    settled(page)

    orders.write_text("order,user,item,type,quantity\n1,a,x,mug,2\n2,,x,mug,1\n3,b,x,mug,-1\n")
    os.utime(orders, (1e9, 1e9))
    button(events := panel(page, "orders.csv"), "Import").click()
    expect(events).to_contain_text("has been changed or moved since you chose it")
    page.locator("input[type=file]").set_input_files(orders)
    field(events, "Type of event").select_option("none")
    field(events, "Each row is a").fill("purchase")
    button(events, "Import").click()
    for said in ("not used: type", "Rows with no user: 1", "Returns: 1"):
        expect(panel(page, "Imported orders.csv")).to_contain_text(said)
    assert data.history("a") == [("x", "purchase", 2)]

    expect(panel(page, "products.xlsx").locator(".failure")).to_contain_text("Set “Sheet”")
    field(page, "Sheet").select_option("New")
    button(page, "Import").click()
    expect(panel(page, "Imported products.xlsx")).to_be_visible()
    assert data.get("/items/x")["title"] == "New mug"
    page.goto(f"{data.client.base_url}/datasets/{data.name}/import")
    button(page, "Undo products.xlsx").click()
    expect(page.locator(".state.undone")).to_be_visible()
    assert "title" not in data.get("/items/x")


def test_items_users_and_settings_are_changed_exported_and_deleted(visit, data):
    data.with_films().call("POST", "/events", [{"user": "s0", "item": "jedi", "type": "view"}])
    page = visit(data.client, f"/datasets/{data.name}/items/jedi")
    agreeing(page)
    page.get_by_text("Edit", exact=True).click()
    field(page, "year").fill("1983")
    button(page, "Hide").click()
    expect(page.get_by_text("Hidden: it is in no list.")).to_be_visible()
    data.call("PATCH", "/items/jedi", {"attributes": {"title": "Set elsewhere"}})
    button(page, "Save").click()
    expect(page.locator("h1")).to_have_text("Set elsewhere")
    item = data.get("/items/jedi")
    assert (item["hidden"], item["attributes"]["year"]) == (True, 1983)

    page.goto(f"{data.client.base_url}/datasets/{data.name}/users/s1")
    assert len(json.loads(downloaded(page, button(page, "Export")))["ratings"]) == 4
    button(page, "Erase").click()
    expect(page.locator("h1")).to_have_text("Users")
    data.refusal(404, "GET", "/users/s1")

    page.get_by_role("link", name="Settings").click()
    field(page, "Filter for every list").fill("year > 1970")
    field(page, "Weight").fill("0.5")
    for label in ("Weight", "Filter for every list"):
        with page.expect_response(lambda reply: reply.request.method == "PUT"):
            field(page, label).press("Enter")
    assert data.get("/config")["settings"] == {"event_types": {"view": {"weight": 0.5}}, "filter": "year > 1970"}
    assert downloaded(page, button(page, "Download")).startswith("user_id,item_id,rating")
    button(page, "Delete for good").click()
    expect_fault(field(page, "Its name"), f"Type {data.name}")
    field(page, "Its name").fill(data.name)
    button(page, "Delete for good").click()
    expect(page.get_by_text(f"Deleted {data.name}")).to_be_visible()
    data.refusal(404, "GET", "")


def test_a_second_enter_makes_no_second_key_and_a_read_key_is_offered_no_change(visit, data):
    data.with_films()
    page = visit(data.client, "/keys")
    page.get_by_role("checkbox", name=data.name, exact=True).check()
    (name := field(page, "What it is for")).fill(data.name)
    name.press("Enter")
    secret = page.locator("code").text_content()
    name.press("Enter")
    expect_fault(name, "Say what the key is for")
    expect(page.locator("code")).to_have_text([secret])
    [made] = [key for key in data.client.get("/v1/keys").json()["results"] if key["datasets"] == [data.name]]

    for path in ("", "/models", "/models/svd", "/import", "/scenarios/home", "/items/jedi", "/users/s0", "/settings"):
        page.goto(f"{data.client.base_url}/datasets/{data.name}{path}#key={secret}")
        settled(page)
        offered = set(page.locator(".action > button, .drop").all_text_contents())
        assert offered <= {"Export", "Download", "Download the configuration"}, path
    data.client.delete(f"/v1/keys/{made['id']}")


def test_a_models_state_keeps_up_and_every_evaluation_can_be_reached(visit, data):
    data.with_films()
    first = data.call("POST", "/evaluations", {"models": ["popular"], "split": "user"}, wait=True)["result"]
    page = visit(data.client, "/")
    # Two pages of copies stand for many evaluations.
    newer = {"results": [first | {"id": "newer"}], "next_cursor": "20"}
    page.route("**/evaluations?n=20", lambda route: route.fulfill(json=newer))
    page.route("**/evaluations?n=20&cursor=20", lambda route: route.fulfill(json={"results": [first]}))
    page.goto(f"{data.client.base_url}/datasets/{data.name}/models")
    button(page, "List older ones").click()
    field(page, "Evaluation").select_option(first["id"])
    field(page, "Name").fill("half typed")
    data.model("elsewhere", "popular")
    expect(page.get_by_role("row", name="elsewhere")).to_contain_text("ready")
    expect(field(page, "Name")).to_have_value("half typed")


def test_factors_and_a_configuration_are_uploaded_a_guest_is_merged_and_rows_are_deleted(visit, data):
    def choose(label, content):
        file = {"name": "file.json", "mimeType": "application/json", "buffer": json.dumps(content).encode()}
        field(page, label).set_input_files(file)

    data.with_films().rate("guest", "new-film", 5)
    page, start = (
        visit(data.client, f"/datasets/{data.name}/models", [404]),
        f"{data.client.base_url}/datasets/{data.name}",
    )
    asked = agreeing(page)
    page.get_by_text("A model from factors").click()
    field(page, "The model's name").fill("mine")
    choose("Its factors", {"users": {"s0": [1, 0]}, "items": {"jedi": [1, 0], "alien": [0, 1]}})
    button(page, "Upload").click()
    expect(page.get_by_role("row", name="mine")).to_contain_text("ready")

    page.goto(f"{start}/users/s0")
    page.get_by_text("Edit", exact=True).click()
    field(page, "A guest to merge into this user").fill("guest")
    button(page, "Merge").click()
    panel(page, "History").get_by_role("link", name="new-film").click()
    expect(page.locator("h1")).to_have_text("new-film")
    page.get_by_text("Edit", exact=True).click()
    button(page, "Delete with its ratings and events").click()
    expect(page.locator("h1")).to_have_text("Items")
    assert len(data.history("s0")) == 4

    page.goto(f"{start}/settings")
    field(page, "Of the user").fill("s0")
    field(page, "Of the type").select_option("rating")
    button(page, "Delete these").click()
    expect(page.get_by_text("Deleted 4 rows")).to_be_visible()
    choose("A file to apply", {"scenarios": {"short": {"n": 2}}})
    button(page, "Apply").click()
    expect(page.get_by_text("Applied")).to_be_visible()
    assert "add scenarios.short" in asked[-1] and data.get("/scenarios/short")["options"] == {"n": 2}
