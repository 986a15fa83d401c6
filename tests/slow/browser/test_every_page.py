"""Checks what must hold on every page in the console's own list of routes, so that a new page is checked too."""

from datetime import timedelta

from playwright.sync_api import expect

from quoth import Record
from support.chromium import DESKTOP, PHONE
from support.endpoints import ChatEndpoint
from support.harness import eventually
from support.samples import MONDAY, PUMP

ROUTES = "import('/console/static/shell/routes.js').then((module) => module.ROUTES)"
MARKUP = "<img src=x onerror=alert(1)>"
UNBROKEN = "w" * 60


def routes(console):
    """Return the console's own list of its pages."""
    console.open("operations")
    return console.page.evaluate(ROUTES)


def populate(memory, name, receiver):
    """Store something for every page, and return the URL parameters of the pages that need them.

    Wherever a user chooses the text, it has markup and a word that cannot wrap.
    """
    scope = memory.scope(name)
    speaker = f"{MARKUP} Ana {UNBROKEN}"
    receiver.answers = [200] * 10
    hook = memory.create_webhook(receiver.url, kinds=["stored"])
    memory.create_key(f"{MARKUP} {UNBROKEN}", scopes=[name])
    scope.assert_fact(speaker, "works_at", f"{MARKUP} {UNBROKEN}", MONDAY - timedelta(days=30))
    lines = (f"{PUMP[0]} {MARKUP} {UNBROKEN}", *PUMP[1:], "I work at Orbis.", "I'll send the report by Friday.")
    labels = {"speaker": speaker, "session": MARKUP + UNBROKEN, "source": MARKUP, "tags": [MARKUP, UNBROKEN]}
    first, *_ = scope.ingest(Record(text, time=MONDAY + timedelta(minutes=n), **labels) for n, text in enumerate(lines))
    scope.consolidate()
    scope.pin(first.record_id)
    scope.feedback(MARKUP, helpful=[first.record_id])
    eventually(lambda: list(memory.deliveries(hook.id, "delivered")))
    return {
        "ask": {"q": f"cellar pump {MARKUP}", "source": MARKUP, "text1": f"</textarea>{MARKUP} {UNBROKEN}"},
        "ask/recall": {"q": f"cellar pump {MARKUP}", "source": MARKUP},
        "records/conversation": {"id": first.record_id},
        "records/record": {"id": first.record_id},
        "knowledge/fact": {"id": scope.facts(predicate="works_at")[0].id},
        "operations/deliveries": {"id": hook.id},
    }


def assert_accessible(console):
    """Assert that the page is accessible in both themes, and fits a phone's width."""
    page = console.page
    assert console.violations() == []
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size(PHONE)
    assert console.violations("color-contrast", "scrollable-region-focusable") == []
    assert console.overflow() == 0
    page.emulate_media(color_scheme="light")
    page.set_viewport_size(DESKTOP)


def test_every_page_is_accessible_fits_a_phone_and_shows_markup_as_text(console, memory):
    name = f"{MARKUP}{UNBROKEN}"
    with ChatEndpoint() as receiver:
        parameters = populate(memory, name, receiver)
    titles_with_markup = set()
    for route in routes(console):
        console.open(route["path"], scope=name, **parameters.get(route["path"], {}))
        assert console.page.title() == f"{route['title']} · Quoth"
        assert console.page.locator("img, .failure").count() == 0, route
        assert MARKUP in console.page.locator("header").inner_text()
        if MARKUP in console.main.inner_text():
            titles_with_markup.add(route["title"])
        assert_accessible(console)
    assert titles_with_markup >= {"Context", "Recall", "Instructions", "Conversations", "Record", "Speakers"}
    assert titles_with_markup >= {"Entities", "Conflicts", "Summaries", "Keys"}

    console.open("operations/keys", scope=name)
    for opener in "Scope", "Account", "New key", "Revoke":
        console.page.get_by_role("button", name=opener).first.click()
        expect(console.dialog).to_be_visible()
        console.settle()
        assert_accessible(console)
        assert console.dialog.evaluate("(dialog) => dialog.scrollWidth === dialog.clientWidth")
        console.page.keyboard.press("Escape")
        expect(console.dialog).to_have_count(0)


def test_the_sign_in_page_is_accessible_and_fits_a_phone(new_console):
    console = new_console()
    console.open("ask")
    assert_accessible(console)


def test_with_nothing_remembered_no_page_fails_and_each_says_what_to_do(console):
    listed = [route for route in routes(console) if "under" not in route]
    for route in listed:
        console.open(route["path"])
        assert console.main.locator(".failure").count() == 0, route
        assert route.get("unscoped") or "quoth remember" in console.main.inner_text()
    for route in listed:
        console.open(route["path"], scope="unwritten")
        assert console.main.locator(".failure").count() == 0, route
    console.open("nowhere")
    expect(console.main).to_contain_text("There is no such page")
    assert_accessible(console)


def test_a_page_that_could_not_reach_the_server_says_so_and_tries_again(console, scope):
    scope.remember("The quince jam is in the cellar.", speaker="Ana")
    console.open("records/speakers")
    console.provokes("ERR_INTERNET_DISCONNECTED")
    for path, shown in ("records/speakers", "Ana"), ("records", "quince jam"):  # The second's code is not loaded yet.
        console.context.set_offline(True)
        console.open(path, scope="home")
        expect(console.main.get_by_role("alert")).to_contain_text("check that it is running")
        console.context.set_offline(False)
        console.press("Try again")
        expect(console.main).to_contain_text(shown)


def test_the_keyboard_alone_asks_opens_a_quote_and_chooses_a_theme_and_a_scope(console, memory, scope):
    def reach(control, key="Tab"):
        """Press a key until the control has the focus."""
        for _ in range(40):
            if control.evaluate("(control) => control === document.activeElement"):
                return
            keyboard.press(key)
        raise AssertionError(f"{key} does not reach {control}")

    def choose(role, name, key="Tab"):
        """Move the focus to a control, and press Enter."""
        reach(page.get_by_role(role, name=name), key)
        keyboard.press("Enter")

    scope.remember("The quince jam is in the cellar.")
    memory.scope("work").remember("The printer is upstairs.")
    page = console.page
    keyboard = console.page.keyboard
    console.open("ask/recall")
    keyboard.type("jam\n")
    expect(console.main.get_by_role("status")).to_have_text("1 relevant quote")
    expect(console.field("Question")).to_be_focused()

    choose("link", "Open in conversation")
    expect(page.locator("mark")).to_be_focused()

    choose("button", "Account", "Shift+Tab")
    reach(console.field("Theme"))
    keyboard.press("End")
    keyboard.press("Escape")
    expect(page.get_by_role("button", name="Account")).to_be_focused()

    choose("button", "Scope", "Shift+Tab")
    choose("link", "work")
    expect(console.main).to_contain_text("printer")
    page.reload()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")

    console.settle()
    choose("button", "Skip to content")
    expect(console.main).to_be_focused()
