import pytest


@pytest.fixture(autouse=True)
def home(empty_home):
    """No test here may reach a person's own settings."""
    return empty_home
