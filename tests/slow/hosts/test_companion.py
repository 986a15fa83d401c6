"""Tests the companion example, with a chat endpoint and with a local model."""

import llama_cpp
import pytest

from support.gguf_model import converted
from support.harness import free_port
from support.samples import texts


def test_a_later_chat_is_shown_what_an_earlier_one_said(example, chat_api, operator):
    flags = ("--url", chat_api.url, "--model", "any", "--scope", "companion-endpoint")
    assert "Duly noted." in example("companion.py", *flags, stdin="I'm allergic to walnuts.\n")
    example("companion.py", *flags, stdin="What am I allergic to?\n\nThank you.\n")

    first, second, third = chat_api.prompts
    assert first[-1]["content"] == "I'm allergic to walnuts."
    assert "user: I'm allergic to walnuts." in second[-1]["content"]
    assert third[1] == {"role": "user", "content": "What am I allergic to?"}

    stored = texts(operator.scope("companion-endpoint").records())
    assert stored[::2] == ["I'm allergic to walnuts.", "What am I allergic to?", "Thank you."]
    assert stored[1::2] == ["Duly noted."] * 3


def test_a_local_model_is_shown_the_block_and_its_reply_is_stored(example, operator, monkeypatch):
    scope = operator.scope("companion-local")
    prompts = []
    create_completion = llama_cpp.Llama.create_chat_completion

    def record_prompt(self, messages, **options):
        prompts.append(messages)
        return create_completion(self, messages, **options)

    monkeypatch.setattr(llama_cpp.Llama, "create_chat_completion", record_prompt)
    scope.remember("My cat is called Biscuit.", role="user")
    flags = ("--model", converted(), "--max-tokens", 8, "--scope", scope.name)
    printed = example("companion.py", *flags, stdin="What is my cat called?\n")

    assert "My cat is called Biscuit." in prompts[0][-1]["content"]
    question, reply = scope.records(source="companion")
    assert question.text == "What is my cat called?"
    assert reply.role == "assistant"
    assert reply.text in printed


def test_an_endpoint_that_is_down_gives_one_line(example):
    flags = ("--url", f"http://127.0.0.1:{free_port()}/v1", "--model", "any", "--scope", "companion-down")
    with pytest.raises(SystemExit, match=r"^companion: .*refused$"):
        example("companion.py", *flags, stdin="Hello.\n")
