"""An HTTP client that sends what the console's pages send, for tests that need no browser."""

import json

import httpx

HEADER = "X-Quoth-Console"


class Tab(httpx.Client):
    """A stand-in for a browser tab, which sends the headers of one of the server's own pages.

    It keeps both halves of its session's secret: one in a cookie, and the other in a header.
    """

    def __init__(self, url, **options):
        headers = {
            HEADER: options.pop("half", ""),
            "Origin": url,
            "Sec-Fetch-Site": "same-origin",
            **options.pop("headers", {}),
        }
        super().__init__(base_url=url, headers=headers, timeout=60, **options)

    def sign_in(self, **credential):
        """Sign in with a `key` or a `link`, and return the response."""
        response = self.post("/console/session", json=credential)
        if response.is_success:
            self.headers[HEADER] = response.json()["half"]
        return response

    def follow(self, link):
        """Sign in with the token in a console link."""
        return self.sign_in(link=link.partition("/#link=")[2])

    def call(self, name, headers=None, **request):
        """Call a method, named as "Service/Method", with a JSON request."""
        return self.post(f"/quoth.v1.{name}", json=request, headers=headers)

    def status(self, headers=None):
        return self.call("AdminService/GetStatus", headers)

    @property
    def half(self):
        """The half of the session's secret that is sent in a header."""
        return self.headers[HEADER]

    @property
    def secret(self):
        """The half of the session's secret that is kept in the cookie."""
        return next(iter(self.cookies.values()))


def events(response):
    """Yield the name and the data of each server-sent event in a response."""
    assert response.headers["content-type"] == "text/event-stream", response.read()
    name = None
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "data":
            yield name, json.loads(value)
        elif field == "event":
            name = value
        elif not line:  # A blank line ends the event.
            name = None
