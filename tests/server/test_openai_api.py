"""The URL and key of an OpenAI-compatible endpoint: how they are parsed, and that errors never show them."""

import pytest

from quoth import Memory, QuothError
from quoth_server.models.openai_api import CHAT_PATH, EndpointAddress, redact_url


@pytest.mark.parametrize("url", ["http://me:hunter2@host/v1", "http://me:hunter2@host/v1/chat/completions/"])
def test_a_url_works_with_or_without_the_path_and_a_key_loses_its_newline(url):
    address = EndpointAddress.parse(url, CHAT_PATH, "hunter2\n")
    assert redact_url(address.url) == "http://host/v1/chat/completions"
    assert address.headers == {"Authorization": "Bearer hunter2"}
    assert "hunter2" not in repr(address)


@pytest.mark.parametrize(
    ("port", "key", "cause"), [("80a", "", "port"), ("99999", "", "port"), ("8080", "“hunter2”", "key")]
)
def test_a_malformed_url_or_key_is_refused_at_the_start_without_being_quoted(endpoint, tmp_path, port, key, cause):
    llm_settings = {"llm": "any", "llm_url": f"http://me:hunter2@127.0.0.1:{port}/v1", "llm_key": key}
    with pytest.raises(QuothError, match=cause) as refusal:
        Memory.open(tmp_path, **endpoint.settings, **llm_settings)
    assert "hunter2" not in str(refusal.value)
