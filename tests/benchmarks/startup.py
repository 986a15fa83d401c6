"""Time each coding agent's hook, and `quoth --help`, as a whole process and with a server running.

    python tests/benchmarks/startup.py [--runs 20] [--records 2000]

Run it on a quiet machine.
"""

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
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from quoth.coding_agents.project_scope import project_scope
from support.command import quoth
from support.harness import eventually
from support.samples import filler
from support.server_process import ServerProcess

EVENTS_THAT_ADD_CONTEXT = ("UserPromptSubmit", "SessionStart")
OTHER_COMMANDS = {
    "quoth --help": [Path(sys.executable).with_name("quoth"), "--help"],
    "python": [sys.executable, "-c", ""],
}


def time_process(command, stdin=""):
    """Run a command, and return the milliseconds that it took and its output."""
    started = time.perf_counter()
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return (time.perf_counter() - started) * 1000, result.stdout


def install_hook(server, folder):
    """Connect Claude Code to a server, with its settings in `folder`, and return the command of its hook."""
    result = quoth("connect", "claude-code", "--yes", "--data", server.folder, CLAUDE_CONFIG_DIR=str(folder))
    result.check_returncode()
    settings = json.loads((folder / "settings.json").read_text())
    [hook_group] = settings["hooks"]["Stop"]
    return shlex.split(hook_group["hooks"][0]["command"])


def append_turn(transcript, prompt_id, prompt, reply):
    """Add a turn to a transcript, with 100 KB of tool output between the prompt and the reply."""
    tool_results = [("user", [{"type": "tool_result", "content": "x" * 10_000}])] * 10
    with transcript.open("a") as file:
        for role, content in [("user", prompt), *tool_results, ("assistant", reply)]:
            line = {
                "type": role,
                "sessionId": "s",
                "promptId": prompt_id,
                "timestamp": datetime.now(UTC).isoformat(),
                "message": {"content": content},
            }
            print(json.dumps(line), file=file)


def time_hooks(memory, hook_command, folder, turn_number):
    """Add a turn to the session, run the hook for each event, and return the milliseconds by event."""
    prompt_id = str(uuid.uuid4())
    prompt = f"Was the violin lent out, as in note {turn_number}?"
    reply = f"It was, as of turn {turn_number}. " * 40
    transcript = folder / "transcript.jsonl"
    append_turn(transcript, prompt_id, prompt, reply)

    common_fields = {"session_id": "s", "prompt_id": prompt_id, "transcript_path": str(transcript), "cwd": str(folder)}
    fields_by_event = {
        "UserPromptSubmit": {"prompt": prompt},
        "Stop": {"last_assistant_message": reply},
        "PreCompact": {"trigger": "auto"},
        "SessionStart": {"source": "compact"},
        "SessionEnd": {"reason": "other"},
    }
    milliseconds_by_event = {}
    for event, fields in fields_by_event.items():
        hook_input = json.dumps(common_fields | {"hook_event_name": event} | fields)
        milliseconds_by_event[event], output = time_process(hook_command, hook_input)
        assert "systemMessage" not in output, output
        assert ("additionalContext" in output) == (event in EVENTS_THAT_ADD_CONTEXT)
        eventually(lambda: not memory.status().pending_jobs)  # In use, seconds pass between hooks.
    return milliseconds_by_event


def main():
    """Print the median and the slowest time of each process, leaving out a first run that warms the caches."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--records", type=int, default=2_000)
    options = parser.parse_args()

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    os.environ.pop("CLAUDE_PROJECT_DIR", None)
    times_by_process = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as scratch,
        ServerProcess(Path(scratch, "data")) as server,
        server.connect() as memory,
    ):
        folder = Path(scratch)
        memory.scope(project_scope(folder)).ingest(filler(options.records))
        hook_command = install_hook(server, folder)

        for number in range(options.runs + 1):
            for event, milliseconds in time_hooks(memory, hook_command, folder, number).items():
                times_by_process[event].append(milliseconds)
            for label, command in OTHER_COMMANDS.items():
                milliseconds, _ = time_process(command)
                times_by_process[label].append(milliseconds)

    for label, times in times_by_process.items():
        warm_times = times[1:]
        print(f"{label:<18} median {statistics.median(warm_times):4.0f} ms, slowest {max(warm_times):4.0f} ms")


if __name__ == "__main__":
    main()
