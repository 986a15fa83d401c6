"""A coding agent's session for the tests of the hooks: its transcript, and the events that it fires."""

import contextlib
import json
import uuid
from datetime import UTC, datetime

from quoth.coding_agents.hooks import Hook
from quoth.coding_agents.transcript_reader import TranscriptReader


class Chat:
    """A Claude Code session, whose hooks run in this process."""

    def __init__(self, folder, options, name="one"):
        self.options = options
        self.name = name
        self.notes = []
        self.file = folder / f"{name}.jsonl"
        self.cwd = folder
        self.prompt_id = ""

    def event(self, name, **fields):
        """Return the event that Claude Code would pass to a hook."""
        common = {"session_id": self.name, "transcript_path": str(self.file), "cwd": str(self.cwd)}
        return common | {"hook_event_name": name, "prompt_id": self.prompt_id} | fields

    def fire(self, name, **fields):
        """Run a hook and return the context that it adds. Its messages for the user are left in `notes`."""
        self.notes.clear()
        return Hook(self.options, self.event(name, **fields), self.notes).run()

    def write(self, role, content):
        """Append a message to the transcript."""
        line = {"type": role, "sessionId": self.name, "timestamp": datetime.now(UTC).isoformat()}
        line["message"] = {"content": content}
        if role == "user":
            line["promptId"] = self.prompt_id
        with self.file.open("a") as file:
            print(json.dumps(line), file=file)

    def ask(self, prompt):
        """Begin a turn by running the prompt's hook, and return the context that it adds."""
        self.prompt_id = str(uuid.uuid4())
        return self.fire("UserPromptSubmit", prompt=prompt)

    def exchange(self, prompt, reply):
        """Write a whole turn to the transcript, and run the Stop hook."""
        self.prompt_id = str(uuid.uuid4())
        self.write("user", prompt)
        self.write("assistant", reply)
        self.fire("Stop", last_assistant_message=reply)

    def imported_records(self):
        """Return the records that an import of the transcript would give."""
        reader = TranscriptReader("claude-code")
        records = []
        for line in self.file.read_text().splitlines():
            records_or_reason = reader.read(json.loads(line))
            if isinstance(records_or_reason, list):
                records += records_or_reason
        return records

    @contextlib.contextmanager
    def server_down(self):
        """Point the hooks at a data folder on which no server runs, with the same outbox, until the block ends."""
        options = self.options
        self.options = options._replace(server="", data=str(self.cwd / "stopped"))
        yield
        self.options = options
