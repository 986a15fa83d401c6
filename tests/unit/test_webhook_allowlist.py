"""Which addresses the operator's rules let a webhook call. No name is looked up here, and no address is called."""

from ipaddress import ip_address

import pytest

from quoth_server.domain.errors import ServiceError
from quoth_server.webhooks import AllowRule, WebhookTarget, filter_allowed

PUBLIC = "1.2.3.4"
NOT_PUBLIC = [
    *"127.0.0.1 0.0.0.0 10.1.2.3 169.254.7.7 100.64.0.1 224.0.0.1".split(),
    *"::1 fd00::1 fe80::1 fec0::1".split(),
    *"::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::a00:1".split(),  # Each leads to 10.0.0.1.
]


@pytest.mark.parametrize(
    ("rule", "url", "address", "expected"),
    [
        ("hooks.test", "http://HOOKS.test./a", "10.0.0.1", True),
        ("hooks.test", "https://hooks.test.evil.test/", PUBLIC, False),
        ("hooks.test:8443", "https://hooks.test/", PUBLIC, False),
        ("hooks.test:443", "https://hooks.test/", PUBLIC, True),
        ("*.corp.test", "https://a.b.corp.test/", PUBLIC, True),
        ("*.corp.test", "https://evilcorp.test/", PUBLIC, False),
        ("*", "http://hooks.test/", PUBLIC, False),
        ("*", "https://*/", "10.0.0.1", False),
        *[("*", "https://hooks.test/", address, False) for address in NOT_PUBLIC],
        ("10.1.0.0/16", "http://anything.test:81/", "10.1.9.9", True),
        ("10.1.0.0/16", "http://10.1.0.1.evil.test/", "10.2.0.1", False),
        ("[::1]:9000", "http://[::1]:9000/", "::1", True),
    ],
)
def test_an_address_is_called_only_if_a_rule_allows_it(rule, url, address, expected):
    allowed = filter_allowed([AllowRule.parse(rule)], WebhookTarget.parse(url), [ip_address(address)])
    assert bool(allowed) is expected


def test_without_a_rule_no_address_is_called():
    target = WebhookTarget.parse("https://hooks.test/")
    assert filter_allowed([], target, [ip_address("127.0.0.1"), ip_address(PUBLIC)]) == []


def test_a_wildcard_allows_only_the_public_addresses_of_a_name():
    target = WebhookTarget.parse("https://hooks.test/")
    addresses = [ip_address("127.0.0.1"), ip_address(PUBLIC)]
    assert filter_allowed([AllowRule.parse("*")], target, addresses) == [ip_address(PUBLIC)]


@pytest.mark.parametrize(
    "url", ["ftp://a.test/", "a.test/hook", "https://u:p@a.test/", "https://a.test:99999/", "http://"]
)
def test_a_url_that_is_not_plain_http_is_refused(url):
    with pytest.raises(ServiceError, match="https://host/path"):
        WebhookTarget.parse(url)
