"""What each hook does. Claude Code and Codex name the events alike, and give and take the same JSON."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from quoth.coding_agents import handoff
from quoth.coding_agents.client import Client
from quoth.coding_agents.options import HookError, Options
from quoth.coding_agents.session import Session, forget_old_sessions
from quoth.coding_agents.transcript_formats import Entry, Speaker, label, spoken
from quoth.coding_agents.turns import Message, digest
from quoth.masking import mask_secrets

_QUERY_BYTES = 2_000  # The embedder reads no more than this.
_HANDOFF_LASTS = timedelta(days=7)
"""For a new session. A week spans a weekend and a day or two off."""
# These would only find each earlier time that they were said.
_GO_AHEAD = frozenset(
    "y yes yeah yep no ok okay sure thanks thank you please go on ahead continue proceed do it that try again".split()
)


class Hook:
    def __init__(self, options: Options, event: Entry, notes: list[str]) -> None:
        self._options, self._event, self._notes = options, event, notes
        self._client, self._scopes = Client(options, notes), options.scopes(label(event, "cwd"))
        self._name = label(event, "session_id")
        self._transcript = Path(path).expanduser() if (path := label(event, "transcript_path")) else None

    def run(self) -> str:
        """The context to add, if any."""
        if self._event.get("agent_id"):  # A subagent's turn is no conversation with the person.
            return ""
        match label(self._event, "hook_event_name"):
            case "SessionStart":
                return self._restore()
            case "UserPromptSubmit":
                return self._recall()
            case "Stop":
                self._store_turn()
            case "SessionEnd":
                self._store_rest()
            case "PreCompact":
                self._hand_off()
            case other:
                raise HookError(f"it has no hook for the event {other[:40]!r}; run quoth connect again")
        return ""

    def _restore(self) -> str:
        forget_old_sessions(self._options.state_folder)
        self._client.catch_up()
        if (source := label(self._event, "source")) == "clear":
            return ""
        found = self._handoff(self._name) if source in ("compact", "resume") else None
        if not found and source != "compact":
            found = self._handoff("")
            found = found if found and datetime.now(UTC) - found[1] < _HANDOFF_LASTS else None
        return handoff.framed(*found) if found else ""

    def _handoff(self, session: str) -> tuple[str, datetime] | None:
        if queued := self._client.latest_queued(self._scopes[0], handoff.KIND, session):
            return queued
        return self._client.latest(self._scopes[0], handoff.KIND, session)

    def _recall(self) -> str:
        prompt, session = self._masked("prompt"), self._session()
        session.asked("" if re.match(r"/[\w:-]+(?:\s|$)", prompt) else prompt)  # A command is not stored.
        try:
            session.save()
        except OSError as error:
            self._notes.append(f"cannot write to {self._options.state_folder}: {error.strerror}")
        self._client.catch_up()
        query = handoff.shortened(prompt, _QUERY_BYTES)
        return (
            "" if _GO_AHEAD.issuperset(re.findall(r"\w+", query.lower())) else self._client.recall(self._scopes, query)
        )

    def _store_turn(self) -> None:
        session, turn = self._session(), label(self._event, "turn_id") or label(self._event, "prompt_id")
        reply = self._masked("last_assistant_message", "assistant")
        self._client.store(self._scopes[0], session.finished_turn(turn, reply))
        session.save()

    def _store_rest(self) -> None:
        """A turn that was interrupted. A prompt that is not in the transcript may have been refused by another hook."""
        session = self._session()
        session.asked("")
        self._client.store(self._scopes[0], session.unread())
        session.save()

    def _hand_off(self) -> None:
        session, host = self._session(), self._options.host
        messages = session.unread()
        if text := handoff.compose(host, self._transcript, session.prompt, self._masked("custom_instructions")):
            own_id = f"{host}:{digest(self._name, handoff.KIND, text)}"
            messages.append(Message(text, "assistant", self._name, datetime.now(UTC), host, own_id, handoff.KIND))
        self._client.store(self._scopes[0], messages)
        session.save()

    def _session(self) -> Session:
        return Session(self._options.state_folder, self._options.host, self._name, self._transcript)

    def _masked(self, field: str, role: Speaker = "user") -> str:
        return mask_secrets(spoken(label(self._event, field), self._options.host, role))
