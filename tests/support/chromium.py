"""The Chromium on PATH, and a tab of the console that notes whatever a page should never do."""

import contextlib
import re
import shutil
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

from support.harness import ROOT, program

DESKTOP, PHONE = {"width": 1200, "height": 800}, {"width": 360, "height": 740}
AXE = ROOT / "sdk/typescript/node_modules/axe-core/axe.min.js"

_OFFLINE = ("--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic")
_PATIENCE_MS = 90_000  # It only keeps a failure from hanging.


@contextlib.contextmanager
def launched():
    """While it is open, Playwright holds this thread's event loop, so no asynchronous test can run."""
    # The headless shell is the same engine without the browser around it, and takes about half the time.
    path = shutil.which("chromium-headless-shell") or program("chromium")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*_OFFLINE, "--disable-gpu"])


class Console:
    def __init__(self, browser, url, **options):
        defaults = {"viewport": DESKTOP, "locale": "en-GB", "timezone_id": "UTC"}
        self.url, self.context = url, browser.new_context(**defaults | options)
        self.context.set_default_timeout(_PATIENCE_MS)
        self.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page = page = self.context.new_page()
        self.main, self.dialog = page.locator("main"), page.get_by_role("dialog")
        self.toast = page.locator("#toasts")
        self.errors, self.requests, self._provoked = [], [], []
        page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(repr(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def sign_in(self, key):
        """Without the form, for tests of what lies behind it."""
        half = self.context.request.post(f"{self.url}/console/session", data={"key": key}).json()["half"]
        kept = {"origin": self.url, "localStorage": [{"name": "quoth-session", "value": half}]}
        self.context.set_storage_state({"cookies": self.context.cookies(), "origins": [kept]})
        return self

    def open(self, path, **parameters):
        """As a link would, so that only the first page loads the document."""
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
        self.page.locator("body:has(h1):not(:has([aria-busy=true]))").wait_for()

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name, exact=True).click()

    def follow(self, name, within=None):
        (within or self.page).get_by_role("link", name=name, exact=True).click()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def row(self, text):
        return self.main.get_by_role("row").filter(has_text=text)

    def confirm(self, verb):
        asked = self.dialog.filter(has=self.page.get_by_role("button", name=verb, exact=True))
        self.press(verb, asked)
        asked.wait_for(state="detached")

    def clipboard(self):
        expect(self.toast).to_contain_text("Copied")
        return self.page.evaluate("navigator.clipboard.readText()")

    def provokes(self, failure):
        """Chromium logs every failed request as an error, so a test names the statuses that it asks for."""
        self._provoked.append(re.compile(f"Failed to load resource: .*{failure}"))

    def violations(self, *rules):
        """What axe-core finds, of any impact, by these rules or by all."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        options = {"preload": False, "resultTypes": ["violations"], **({"runOnly": rules} if rules else {})}
        found = self.page.evaluate("async (options) => (await axe.run(options)).violations", options)
        return [(one["id"], node["html"], node["failureSummary"]) for one in found for node in one["nodes"]]

    def overflow(self):
        """In pixels, by which the page scrolls sideways."""
        return self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()
        assert [error for error in self.errors if not any(one.search(error) for one in self._provoked)] == []
        assert [url for url in self.requests if not url.startswith((f"{self.url}/", "data:"))] == []
