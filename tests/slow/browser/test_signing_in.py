"""Tests signing in to the console and out of it, and what each key may see, in a real browser."""

from playwright.sync_api import expect

# All that a page's scripts can read, which must be no more than the page's half of the session's secret.
STORAGE = "JSON.stringify([Object.keys(localStorage), { ...sessionStorage }, document.cookie, history.state])"
ONLY_THE_HALF = '[["quoth-session"],{},"",null]'


def test_a_link_signs_in_once_and_leaves_the_address(new_console, memory, scope):
    scope.remember("The quince jam is in the cellar.")
    link = memory.console_link().link
    first = new_console()
    second = new_console()
    first.page.goto(link)
    expect(first.field("Message")).to_be_focused()
    assert first.page.url == f"{first.url}/#/ask?scope=home"
    assert first.page.evaluate(STORAGE) == ONLY_THE_HALF

    first.provokes(401)
    first.page.goto(link)
    expect(first.toast).to_contain_text("still signed in")
    second.provokes(401)
    second.page.goto(link)
    expect(second.main).to_contain_text("The link has been used")
    expect(second.field("API key")).to_be_focused()


def test_a_key_signs_in_and_is_not_kept_and_signing_out_ends_it(new_console, key, scope):
    scope.remember("The quince jam is in the cellar.")
    console = new_console()
    console.provokes(401)
    console.open("records")
    console.field("API key").fill("not a key")
    console.press("Sign in")
    expect(console.main.get_by_role("alert")).to_be_visible()

    console.field("API key").fill(key)
    console.page.keyboard.press("Enter")
    expect(console.main).to_contain_text("quince jam")

    (cookie,) = console.context.cookies()
    assert cookie["httpOnly"]
    assert console.page.evaluate(STORAGE) == ONLY_THE_HALF
    assert key not in repr([console.context.storage_state(indexed_db=True), console.page.content(), console.requests])

    other_tab = console.context.new_page()
    other_tab.goto(console.page.url)
    expect(other_tab.locator("main")).to_contain_text("quince jam")
    console.page.bring_to_front()
    console.press("Account")
    console.press("Sign out")
    expect(other_tab).to_have_url(f"{console.url}/")  # Its own 401 may show the form before it hears of the sign-out.
    expect(other_tab.get_by_label("API key")).to_be_visible()
    assert other_tab.evaluate("localStorage.length") == 0
    expect(console.field("API key")).to_be_visible()
    assert console.context.cookies() == []
    assert "quince" not in console.page.content()


def test_a_tab_never_acts_for_a_key_that_signed_in_after_it(console, server, scope):
    scope.remember("The quince jam is in the cellar.", wait=False)
    console.open("operations/export")
    console.press("Erase this scope")
    console.field("Type the scope's name").fill("home")
    # The cookie changes and the tab is not told, as in the moment before its storage event.
    half = console.context.request.post(f"{console.url}/console/session", data={"key": server.key}).json()["half"]
    console.provokes(401)
    console.press("Erase the scope")
    expect(console.main).to_contain_text("Your session has ended")
    assert len(list(scope.records())) == 1

    other_tab = console.context.new_page()
    other_tab.goto(f"{console.url}/console/static/icon.svg")
    other_tab.evaluate("(half) => localStorage.setItem('quoth-session', half)", half)
    expect(console.page.get_by_role("button", name="Account")).to_be_visible()
    assert "export" not in console.page.url


def test_a_reader_sees_only_what_its_key_allows_until_that_is_revoked(new_console, memory, scope):
    memory.scope("elsewhere").remember("Not for this reader.", wait=False)
    ack = scope.remember("The quince jam is in the cellar.")
    reader = memory.create_key(permissions=["read"], scopes=["home"])
    console = new_console().sign_in(reader.secret)
    console.open("records/record", id=ack.record_id)
    expect(console.main).to_contain_text("quince jam")
    expect(console.main.get_by_role("button")).to_have_count(0)

    console.open("operations/keys")
    expect(console.main).to_contain_text("It lacks the admin permission")
    expect(console.field("Pages").get_by_role("link")).to_have_text(["Health", "Jobs", "Export and erase"])
    console.provokes(403)
    console.open("records", scope="elsewhere")
    expect(console.main.get_by_role("alert").first).to_contain_text("That did not load")
    expect(console.main).to_contain_text("Choose another scope")

    console.open("records")
    expect(console.main.get_by_text("Live", exact=True)).to_be_visible()
    console.provokes(401)
    memory.revoke_key(reader.id)
    expect(console.main).to_contain_text("its key was revoked")
    assert "quince" not in console.page.content()


def test_a_key_that_may_not_read_begins_at_health(new_console, memory):
    console = new_console().sign_in(memory.create_key(permissions=["admin"]).secret)
    console.open("")
    expect(console.main.get_by_role("heading", level=1)).to_have_text("Health")
    expect(console.field("Sections").get_by_role("link")).to_have_text(["Operations"])
