"""Fixtures for the tests of the Claude Code and Codex integration."""

import pytest


@pytest.fixture(autouse=True)
def home(empty_home):
    """An empty home folder, so that no test here can reach a person's own settings."""
    return empty_home
