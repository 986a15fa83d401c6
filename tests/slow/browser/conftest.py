"""Fixtures that open the web console in one shared Chromium."""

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
    """A function that opens a tab, which fails its test if a page logs an error or calls another host."""
    with contextlib.ExitStack() as stack:
        yield lambda url=server.url, **options: stack.enter_context(Console(browser, url, **options))


@pytest.fixture
def console(new_console, key):
    """A tab that is signed in with the test's key."""
    return new_console().sign_in(key)


@pytest.fixture
def sample(scope):
    """The test's scope, holding the example conversation."""
    with Reading(ROOT / "examples/conversation.jsonl", Options(UTC)) as reading:
        store(reading, scope)
    return scope
