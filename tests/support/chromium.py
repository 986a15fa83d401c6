"""Drives the web console in the Chromium on PATH, and fails a test whose page logs an error or calls another host."""

import contextlib
import re
import shutil
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from support.harness import ROOT, program

DESKTOP = {"width": 1200, "height": 800}
PHONE = {"width": 360, "height": 740}
AXE = ROOT / "sdk/typescript/node_modules/axe-core/axe.min.js"

_OFFLINE_FLAGS = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")
_TIMEOUT_MS = 90_000  # It only keeps a failure from hanging.


@contextlib.contextmanager
def launched():
    """Launch Chromium and yield the browser.

    While it is open, Playwright holds this thread's event loop, so no asynchronous test can run.
    """
    # The headless shell is the same engine without the browser around it, and takes about half the time.
    path = shutil.which("chromium-headless-shell") or program("chromium")
    expect.set_options(timeout=_TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*_OFFLINE_FLAGS, "--disable-gpu"])


class Console:
    """A browser tab of the console, with cookies and storage of its own.

    On exit it asserts that no page logged an unexpected error or warning, or asked another host for anything.
    """

    def __init__(self, browser, url, **options):
        defaults = {"viewport": DESKTOP, "locale": "en-GB", "timezone_id": "UTC"}
        self.url = url
        self.context = browser.new_context(**defaults | options)
        self.context.set_default_timeout(_TIMEOUT_MS)
        self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page = page = self.context.new_page()
        self.main = page.locator("main")
        self.dialog = page.get_by_role("dialog")
        self.toast = page.locator("#toasts")
        self.errors = []
        self.requests = []
        self._provoked = []
        page.on("console", self._note_message)
        page.on("pageerror", lambda error: self.errors.append(repr(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def _note_message(self, message):
        if message.type in ("error", "warning"):
            self.errors.append(message.text)

    def sign_in(self, key):
        """Sign in without the form, for tests of what lies behind it."""
        half = self.context.request.post(f"{self.url}/console/session", data={"key": key}).json()["half"]
        storage = {"origin": self.url, "localStorage": [{"name": "quoth-session", "value": half}]}
        self.context.set_storage_state({"cookies": self.context.cookies(), "origins": [storage]})
        return self

    def open(self, path, **parameters):
        """Go to a page as a link would, so that only the first page loads the document."""
        if self.page.url == "about:blank":
            self.page.goto(f"{self.url}/#/{path}?{urlencode(parameters)}")
        else:
            self.page.evaluate(
                """hash => new Promise((drawing) => {
                    addEventListener("hashchange", () => drawing(), { once: true });
                    if (hash === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
                    else location.hash = hash;
                })""",
                f"#/{path}?{urlencode(parameters)}",
            )
        self.settle()

    def settle(self):
        """Wait until the page has its heading and nothing on it is loading."""
        self.page.locator("body:has(h1):not(:has([aria-busy=true]))").wait_for()

    def press(self, name, within=None):
        """Click the button with exactly this name."""
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def follow(self, name, within=None):
        """Click the link with exactly this name."""
        (within or self.page).get_by_role("link", name=name, exact=True).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def confirm(self, verb):
        """Press the dialog's button named `verb`, and wait for that dialog to close."""
        dialog = self.dialog.filter(has=self.page.get_by_role("button", name=verb, exact=True))
        self.press(verb, dialog)
        dialog.wait_for(state="detached")

    def clipboard(self):
        """Wait for the "Copied" toast, and return the clipboard's text."""
        expect(self.toast).to_contain_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def provokes(self, failure):
        """Allow requests to fail with this status or network error, which Chromium always logs as an error."""
        self._provoked.append(re.compile(f"Failed to load resource: .*{failure}"))

    def violations(self, *rules):
        """Return the accessibility faults of any impact that axe-core finds, by these rules or else by all."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        options = {"preload": False, "resultTypes": ["violations"]}
        if rules:
            options["runOnly"] = rules
        faults = self.page.evaluate("async (options) => (await axe.run(options)).violations", options)
        return [(fault["id"], node["html"], node["failureSummary"]) for fault in faults for node in fault["nodes"]]

    def overflow(self):
        """Return the number of pixels by which the page scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert [error for error in self.errors if not any(pattern.search(error) for pattern in self._provoked)] == []
        assert [url for url in self.requests if not url.startswith((f"{self.url}/", "data:"))] == []
