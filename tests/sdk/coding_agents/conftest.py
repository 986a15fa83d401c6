import pytest


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, server):
    """No test here may reach a person's own settings. The server starts first, since its models are in their home."""
    folder = tmp_path / "it's my $home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in ("CLAUDE_CONFIG_DIR", "CLAUDE_PROJECT_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    return folder
