"""What the console's pages send, without a browser."""

import json

import httpx

HEADER = "X-Quoth-Console"


class Tab(httpx.Client):
    """It keeps both halves of its session's secret, and sends the headers of a page of the server's own."""

    def __init__(self, url, **options):
        own = {
            HEADER: options.pop("half", ""),
            "Origin": url,
            "Sec-Fetch-Site": "same-origin",
            **options.pop("headers", {}),
        }
        super().__init__(base_url=url, headers=own, timeout=60, **options)

    def sign_in(self, **credential):
        answer = self.post("/console/session", json=credential)
        if answer.is_success:
            self.headers[HEADER] = answer.json()["half"]
        return answer

    def follow(self, link):
        return self.sign_in(link=link.partition("/#link=")[2])

    def call(self, name, headers=None, **request):
        return self.post(f"/quoth.v1.{name}", json=request, headers=headers)

    def status(self, headers=None):
        return self.call("AdminService/GetStatus", headers)

    @property
    def half(self):
        return self.headers[HEADER]

    @property
    def secret(self):
        return next(iter(self.cookies.values()))


def events(response):
    """Each one's name and data."""
    assert response.headers["content-type"] == "text/event-stream", response.read()
    name = None
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "data":
            yield name, json.loads(value)
        name = value if field == "event" else name if line else None
