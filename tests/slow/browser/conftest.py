import contextlib
from datetime import UTC

import pytest

from quoth.importers import Options, Reading, store
from support.chromium import Console, launched
from support.harness import ROOT


@pytest.fixture(scope="package")
def browser():
    with launched() as running:
        yield running


@pytest.fixture
def new_console(browser, server):
    """Each fails its test if a page logged an error, or asked another host for anything."""
    with contextlib.ExitStack() as stack:
        yield lambda url=server.url, **options: stack.enter_context(Console(browser, url, **options))


@pytest.fixture
def console(new_console, key):
    return new_console().sign_in(key)


@pytest.fixture
def sample(scope):
    with Reading(ROOT / "examples/conversation.jsonl", Options(UTC)) as reading:
        store(reading, scope)
    return scope
