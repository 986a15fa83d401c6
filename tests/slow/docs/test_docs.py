"""Every fenced example in the Markdown runs against a real server, unless `NOT_RUN` says why it cannot."""

import ast
import asyncio
import inspect
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import webbrowser
import zipfile
from dataclasses import dataclass, make_dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest
import typer
from huggingface_hub.constants import HF_HOME

from quoth_cli.commands import app
from quoth_cli.main import main
from quoth_server.settings import Settings
from support import manual
from support.harness import ROOT, ChatEndpoint, ServerProcess, program

NOT_RUN = {
    r"^(cd \S+ && )?(pip|npm|python3 -m venv) ": "It installs packages",
    r"^sudo |\bdocker |deploy/\.env": "It needs root or Docker",
    r"^buildozer |mobile/stage\.py|^cd mobile": "It needs the Android SDK",
    r"^scripts/test|^(\S*python )?tests/": "It is this suite, or remakes a picture or a figure",
    r"^scripts/demo": "It has a test of its own below",
    r"^quoth serve": "It would take a fixed port, and one server serves all the pages",
    r"^quoth-app|^quoth (listen|voices enrol|bundle)": "It needs the speech models, as in tests/edge and tests/mobile",
    r"QUOTH_DATABASE=|^quoth move": "It needs PostgreSQL, and the server stopped",
    r"^quoth .*--(answerer|embedder) ": "It needs another model",
    r"^quoth .*-dev\.jsonl\.xz": "The benchmarks' sets are not in the repository",
    r"^proxy_set_header ": "It is part of nginx's configuration",
}
"""By a pattern in the command or block. Any `quoth` command must still parse. `Reader.quoth` drops --watch."""

SHOWN = {
    "README.md": ["[1] Alice: We moved to Lisbon.", "Connected claude-code"],
    "docs/guides/agents.md": ["allergic to walnuts", "AIMessage(content='Walnuts.'", "\nWalnuts.\n"],
    "docs/reference/api.md": ["quoth.v1.JobService", "SERVING", "ACK_STATUS_STORED", "[1] Alice: We moved to Lisbon"],
    "docs/reference/clients.md": ["[1] Alice: We moved to Lisbon.", "The stopcock is behind the dryer."],
    "docs/guides/coding-agents.md": ["Stored 1 record in project/", "1 record."],
    "docs/guides/documents.md": ["notes/house/boiler.md:", "Hint: Checked in 2024"],
    "docs/reference/dynamics.md": ["Inspection(", "Tuning("],
    "docs/reference/http.md": ["ACK_STATUS_STORED", "event: pack"],
    "docs/reference/knowledge.md": ["value='Lisbon'", "value='Berlin'", "'$65'", "chess"],
    "sdk/typescript/README.md": ["[1] Alice: We moved to Lisbon.", "indexed ["],
}
"""What a page's examples must print, with the value of each Python expression as a console shows it."""

SAMPLE = ROOT / "examples/conversation.jsonl"
TYPESCRIPT = ROOT / "sdk/typescript"
ADDRESS = re.compile(r"(?<=://)[^/\s\"']+|(?<=--server[ =])\S+|(?<=Memory\.connect\()[^,)]*|[\w.-]+:\d{3,5}\b")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Apart from the shared server, since the examples use its first tenant and its operator's key."""
    flags = ("--http", "127.0.0.1:0", "--webhook-allow", "127.0.0.1")
    with ServerProcess(tmp_path_factory.mktemp("docs") / "data", *flags) as running:
        yield running
        assert "Traceback" not in running.log


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty home folder, which is also the working one. Only the models' cache is the real one."""
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME", "CURL_HOME"):
        monkeypatch.delenv(name, raising=False)
    for name, value in {"HOME": tmp_path, "HF_HOME": HF_HOME, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def reader(served, home, monkeypatch, capsys):
    for name in (".quoth", "memory", "DIR"):
        (home / name).symlink_to(served.folder)
    for name in ("QUOTH_KEY", "OLD_KEY", "NEW_KEY"):
        monkeypatch.setenv(name, served.key)
    monkeypatch.setattr(webbrowser, "open", print)
    write_files(home)
    with served.connect() as memory, ChatEndpoint() as chat:
        yield Reader(served, memory, chat, capsys)
        for scope in list(memory.scopes()):
            memory.scope(scope.name).delete_scope()
        for tenant in {tenant.name for tenant in memory.tenants()} - {memory.status().key.tenant}:
            memory.delete_tenant(tenant)


def write_files(home):
    """Those that the examples name."""
    said = {"author": {"role": "user"}, "create_time": 1772452800, "content": {"content_type": "text", "parts": ["Hi"]}}
    chats = [{"id": "c", "title": "Chat", "current_node": "m", "mapping": {"m": {"parent": None, "message": said}}}]
    for name in ("chatgpt-export.zip", "export.zip"):
        with zipfile.ZipFile(home / name, "w") as archive:
            archive.writestr("conversations.json", json.dumps(chats))
    turn = {"type": "user", "uuid": "u", "sessionId": "SESSION_ID", "timestamp": "2026-03-02T12:00:00Z"}
    transcript = json.dumps(turn | {"message": {"role": "user", "content": "Fix the basket."}})
    (labelled,) = [text for language, text in manual.blocks("docs/guides/evaluation.md") if language == "json"]
    files = {
        "chat.jsonl": SAMPLE.read_text(),
        "WhatsApp Chat with Bo.txt": "02/03/2026, 09:30 - Bo: Lunch at one?",
        "memories.json": '[{"id": "1", "data": {"memory": "Likes tea."}}]',
        "TRANSCRIPT.jsonl": transcript,
        ".claude/projects/shop/session.jsonl": transcript,
        "notes/house/boiler.md": "# The boiler\n" + "The pressure valve is under it.\n" * 70,
        "examples/labelled.jsonl": SAMPLE.with_name("labelled.jsonl").read_text(),
        "mine.jsonl": labelled,
        "SET.jsonl": labelled,
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text.strip() + "\n")


@dataclass
class Reader:
    """Follows one page from top to bottom, with this server for any that the page names."""

    server: ServerProcess
    memory: object
    chat: ChatEndpoint
    capsys: pytest.CaptureFixture

    def follow(self, blocks):
        names, script = {"memory": self.memory, "alice": self.memory.scope("alice")}, ""
        for language, text in blocks:
            if language == "sh":
                self.shell(text)
            elif excuse(text):
                continue
            elif language == "python":
                self.python(self.localised(text), names)
            elif language == "ts":
                script += self.localised(text)
            elif language == "toml":
                Settings(**tomllib.loads(text))
            else:
                assert language == "json", f"nothing runs a {language} block"
                for host in json.loads(text).get("mcpServers", {}).values():
                    parse(host["args"])
        if script:
            self.typescript(script)

    def localised(self, text):
        http = self.server.url.removeprefix("http://").rstrip("/")
        text = re.sub(r"127\.0\.0\.1:50051|\w+\.example(\.com)?:\d+", self.server.address, text)
        text = text.replace("127.0.0.1:8080", http).replace("https://hooks.example.com", f"http://{http}")
        strays = {found.strip("\"'") for found in ADDRESS.findall(text)} - {self.server.address, http}
        assert not strays, f"this would reach an address that is not the test's: {text}"
        return text

    def shell(self, block):
        functions = ""
        for command in manual.commands(block):
            for arguments in quoth_commands(command):
                parse(arguments)
            if excuse(command):
                continue
            command = self.localised(command)
            if re.match(r"\w+\(\) ", command):
                functions += f"{command}\n"
            elif re.match(r"(\w+=\S+ )*quoth ", command):
                print(self.quoth(command))
            else:
                self.bash(functions + command)

    def quoth(self, command):
        """In this process, since starting one for each would take most of the time."""
        command = re.sub(r"\$\((quoth .*?)\)", lambda inner: self.quoth(inner[1]).strip(), command)
        words = [os.path.expanduser(os.path.expandvars(word)) for word in shlex.split(command, comments=True)]  # noqa: PTH111
        words = [word for word in words if word != "--watch"]  # It would never end.
        if "webhooks" in words and "ID" in words:
            words[words.index("ID")] = next(iter(self.memory.webhooks())).id
        start, before, status = words.index("quoth"), self.capsys.readouterr().out, 0
        with (
            mock.patch.dict(os.environ, dict(word.split("=", 1) for word in words[:start])),
            mock.patch.multiple(sys, argv=words[start:], stdin=io.StringIO("y\n")),
        ):
            try:
                main()
            except SystemExit as ended:
                status = ended.code
        printed = self.capsys.readouterr()
        assert not status, f"{command}\n{printed.out}{printed.err}"
        print(before, end="")
        return printed.out

    def bash(self, script):
        """With only the programs that it needs, so that a new example cannot install or delete anything."""
        tools = Path.home() / "bin"
        tools.mkdir(exist_ok=True)
        for name in set(re.findall(r"\b(?:cat|curl|grpcurl)\b", script)) - {file.name for file in tools.iterdir()}:
            (tools / name).symlink_to(program(name, ROOT / ".tools/grpcurl/bin"))
        (Path.home() / ".curlrc").write_text("fail\n")
        print(run(program("bash"), "-eo", "pipefail", "-c", script, PATH=str(tools)))

    def python(self, block, names):
        for mark, give in GIVEN.items():
            if mark in block:
                names.update(give(self))
        console = ast.Interactive(ast.parse(block).body)
        awaited = eval(compile(console, "<example>", "single", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
        if inspect.iscoroutine(awaited):
            asyncio.run(awaited)

    def typescript(self, script):
        """As one module, against the SDK's source. It is type-checked too."""
        node, home = program("node"), Path.home()
        (home / "node_modules").symlink_to(TYPESCRIPT / "node_modules")
        config = {"extends": str(TYPESCRIPT / "tsconfig.json"), "include": ["page.mts"]}
        (home / "tsconfig.json").write_text(json.dumps(config))
        if "quoth/ai" in script:
            self.memory.scope("alice").remember("I'm allergic to walnuts.")
            script = f"{self.localised(AI_SDK)}{script}console.log(await result.text);"
        (home / "page.mts").write_text(script)
        run(node, "node_modules/typescript/bin/tsc", "--noEmit")
        print(run(node, "--import", "tsx", "page.mts"))


def run(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables, check=False, timeout=240)
    assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
    return done.stdout


def excuse(text):
    return next((reason for pattern, reason in NOT_RUN.items() if re.search(pattern, text)), None)


def quoth_commands(command):
    """The arguments of each `quoth` in a line of shell, where it is a program or Docker's image."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    line = "\0".join(lexer)
    found = re.findall(r"(?:^|(?:[&|;]|=[^\0]*|:/[^\0]*)\0|/bin/)quoth\0(?!hook)([^&|;<>]*)", line)
    return [arguments.strip("\0").split("\0") for arguments in found]


def parse(arguments):
    """Take a command as far as its flags' values, and a server's as far as its settings."""
    with mock.patch("typer.core.TyperCommand.invoke") as invoke:
        try:
            app(arguments, standalone_mode=False)
        except typer.BadParameter as error:
            assert "does not exist" in error.message, arguments
    if arguments[0] == "serve":
        flags = invoke.call_args.args[0].params
        Settings(**{name: value for name, value in flags.items() if value and name != "data"})


# What the examples take for granted, by a phrase in the block that needs it.


def _turn(reader):
    reader.memory.scope("alice").remember("I'm allergic to walnuts, so I can't eat them.")
    return {"messages": [], "said": "What can't I eat?", "complete": lambda prompt: print(prompt) or "Walnuts."}


def _langgraph(_):
    agents = pytest.importorskip("langchain.agents")
    from langchain_core.language_models import FakeListChatModel
    from langgraph.graph import MessagesState, StateGraph

    return {
        "create_agent": agents.create_agent,
        "model": FakeListChatModel(responses=["Walnuts."]),
        "tools": [],
        "Context": make_dataclass("Context", [("user", str)]),
        "graph": StateGraph(MessagesState),
    }


def _openai_agents(reader):
    agents = pytest.importorskip("agents")
    from openai import AsyncOpenAI

    agents.set_tracing_disabled(True)
    reader.chat.answers.append("Walnuts.")
    model = agents.OpenAIChatCompletionsModel("any", AsyncOpenAI(base_url=reader.chat.url, api_key="none"))
    return {"agent": agents.Agent("Assistant", model=model), "Runner": agents.Runner, "RunConfig": agents.RunConfig}


def _months(_):
    months = {"january": 1, "march": 3, "june": 6}
    return {name: datetime(2025, n, 10, tzinfo=UTC) for name, n in months.items()} | {"earlier": datetime.now(UTC)}


def _purchases(reader):
    alice = reader.memory.scope("alice")
    for speaker in ("Ann", "Cy"):
        alice.remember("I like chess.", speaker=speaker)
    return {"helmet": alice.remember("The helmet cost $40."), "lights": alice.remember("The lights were 25 dollars.")}


def _history(reader):
    for place in ("behind the dryer", "upstairs"):
        reader.memory.scope("alice").remember(f"The stopcock is {place}.")
    return {"next_year": datetime.now(UTC) + timedelta(days=365)}


GIVEN = {
    "prepare_context": _turn,
    "QuothMiddleware": _langgraph,
    "QuothTurn": _openai_agents,
    "january": _months,
    "helmet": _purchases,
    "next_year": _history,
}

AI_SDK = """
import { simulateReadableStream, streamText, wrapLanguageModel } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { Memory } from "quoth";

const memory = Memory.connect("127.0.0.1:50051");
const messages = [{ role: "user" as const, content: "What am I allergic to?" }];
const provider = (modelId: string) => new MockLanguageModelV3({ modelId, doStream: async ({ prompt }) => {
  if (!JSON.stringify(prompt).includes("walnuts")) process.exit(1);
  const chunks: any[] = [
    { type: "text-start", id: "t" }, { type: "text-delta", id: "t", delta: "Walnuts." }, { type: "text-end", id: "t" },
    { type: "finish", finishReason: { unified: "stop" }, usage: { inputTokens: {}, outputTokens: {} } },
  ];
  return { stream: simulateReadableStream({ chunks }) };
} });
"""


@pytest.mark.parametrize("page", [page for page in manual.PAGES if manual.blocks(page)])
def test_a_pages_examples_run(page, reader, capsys):
    if page in ("docs/reference/exports.md", "docs/operating/deploying.md"):
        reader.memory.scope("alice").remember("Something to export.")
    reader.follow(manual.blocks(page))
    printed = capsys.readouterr().out
    assert [text for text in SHOWN.get(page, ()) if text not in printed] == [], printed


def test_the_demo_prints_what_the_readme_shows(home):
    """In a copy whose set-up is done, so that nothing is installed."""
    for folder in ("scripts", "examples"):
        shutil.copytree(ROOT / folder, home / folder)
    (home / "scripts/setup").write_text("#!/bin/sh\n")
    (home / ".venv").mkdir()
    (home / ".venv/bin").symlink_to(Path(sys.executable).parent)
    printed = run("scripts/demo", TMPDIR=str(home))
    shown = re.search(r"```\n(What can't Tomas eat\?.*?), \w+\n```", (ROOT / "README.md").read_text(), re.DOTALL)
    assert shown[1] in printed


def test_every_excuse_is_still_needed():
    blocks = [block for page in manual.PAGES for block in manual.blocks(page)]
    examples = [one for language, text in blocks for one in (manual.commands(text) if language == "sh" else [text])]
    assert [pattern for pattern in NOT_RUN if not any(re.search(pattern, one) for one in examples)] == []


def test_the_extras_that_the_pages_install_exist():
    text = "".join((ROOT / page).read_text() for page in manual.PAGES)
    named = set(",".join(re.findall(r'"\.\[(.+?)]"', text)).split(","))
    assert named <= set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"])


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_commands_and_flags_in_a_pages_prose_exist(page):
    for span in manual.code_spans(page):
        if named := re.match(r"quoth (?!hook)([a-z][a-z-]*)(?: ([a-z]+)\b(?![./]))?", span):
            command = typer.main.get_command(app).get_command(None, named[1])
            if inner := getattr(command, "commands", None):
                command = inner.get(named[2]) if named[2] else inner.get("list") or inner.get("run") or command
            assert command, span
            flags = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
            assert set(re.findall(r"--[a-z-]+", span)) <= flags | {"--help"}, span


@pytest.mark.parametrize("page", manual.PAGES)
def test_a_pages_links_lead_somewhere(page):
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors(target), link
