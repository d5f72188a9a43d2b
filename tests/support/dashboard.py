"""Finding things on a page of the dashboard."""

from playwright.sync_api import expect


def panel(page, title):
    return page.locator("section.panel").filter(has=page.get_by_role("heading", name=title, exact=True))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def field(within, label):
    return within.get_by_label(label, exact=True)


def settled(page):
    expect(page.locator("main h1")).to_be_visible()
    expect(page.locator(".loading, [aria-busy]")).to_have_count(0)


def expect_fault(control, text):
    """The message is at the field, which has the focus and is on the screen."""
    expect(control.locator("+ .fault")).to_contain_text(text)
    expect(control).to_be_focused()
    expect(control).to_be_in_viewport()


def agreeing(page):
    """Says yes to every question, and returns the list that the questions are added to."""
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))
    return asked
