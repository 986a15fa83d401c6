"""Each hook, and `quoth --help`, as a whole process, with a server running. Run it on a quiet machine."""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from quoth.coding_agents.project_scope import project_scope
from support.harness import ServerProcess, eventually, filler, quoth


def timed(command, stdin=""):
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return (time.perf_counter() - started) * 1000, done.stdout


def one_turn(memory, command, folder, number):
    """Each hook's milliseconds, in a session whose transcript grows by 100 KB a turn."""
    turn, transcript = str(uuid.uuid4()), folder / "transcript.jsonl"
    prompt, reply = f"Was the violin lent out, as in note {number}?", f"It was, as of turn {number}. " * 40
    with transcript.open("a") as file:
        output = [("user", [{"type": "tool_result", "content": "x" * 10_000}])] * 10
        for role, content in [("user", prompt), *output, ("assistant", reply)]:
            line = {"type": role, "sessionId": "s", "promptId": turn, "timestamp": datetime.now(UTC).isoformat()}
            print(json.dumps(line | {"message": {"content": content}}), file=file)
    common = {"session_id": "s", "prompt_id": turn, "transcript_path": str(transcript), "cwd": str(folder)}
    events = {
        "UserPromptSubmit": {"prompt": prompt},
        "Stop": {"last_assistant_message": reply},
        "PreCompact": {"trigger": "auto"},
        "SessionStart": {"source": "compact"},
        "SessionEnd": {"reason": "other"},
    }
    for name, fields in events.items():
        milliseconds, answer = timed(command, json.dumps(common | {"hook_event_name": name} | fields))
        assert "systemMessage" not in answer, answer
        assert ("additionalContext" in answer) == (name in ("UserPromptSubmit", "SessionStart"))
        yield name, milliseconds
        eventually(lambda: not memory.status().pending_jobs)  # In use, seconds pass between hooks.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--records", type=int, default=2_000)
    arguments = parser.parse_args()
    for name in ("PYTHONDONTWRITEBYTECODE", "CLAUDE_PROJECT_DIR"):  # An installed package has its bytecode.
        os.environ.pop(name, None)
    with tempfile.TemporaryDirectory() as name, ServerProcess(Path(name, "data")) as server, server.connect() as memory:
        folder, times = Path(name), {}
        memory.scope(project_scope(folder)).ingest(filler(arguments.records))
        quoth("connect", "claude-code", "--yes", "--data", server.folder, CLAUDE_CONFIG_DIR=name).check_returncode()
        (group,) = json.loads((folder / "settings.json").read_text())["hooks"]["Stop"]
        plain = {
            "quoth --help": [Path(sys.executable).with_name("quoth"), "--help"],
            "python": [sys.executable, "-c", ""],
        }
        for number in range(arguments.runs + 1):
            measured = dict(one_turn(memory, shlex.split(group["hooks"][0]["command"]), folder, number))
            for label, milliseconds in (measured | {label: timed(line)[0] for label, line in plain.items()}).items():
                times.setdefault(label, []).append(milliseconds)
    for label, (_, *warm) in times.items():
        print(f"{label:<18} median {statistics.median(warm):4.0f} ms, slowest {max(warm):4.0f} ms")


if __name__ == "__main__":
    main()
