"""What a hook does at each event. Claude Code and Codex name the events alike, and give and take the same JSON."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from quoth.coding_agents import handoff
from quoth.coding_agents.client import Client
from quoth.coding_agents.hook_options import HookError, HookOptions
from quoth.coding_agents.session_state import SessionState, delete_old_state_files
from quoth.coding_agents.transcript_formats import JsonObject, MessageRole, get_string, strip_injected_text
from quoth.coding_agents.turn_tracker import TranscriptMessage, hash_strings
from quoth.masking import mask_secrets

_MAX_QUERY_BYTES = 2_000  # The embedder reads no more than this.
_MAX_HANDOFF_AGE = timedelta(days=7)
"""How old another session's handoff may be. A week spans a weekend and a day or two off."""
# A prompt that has only these words is not recalled for. It would just find each earlier time that they were said.
_GO_AHEAD_WORDS = frozenset(
    "y yes yeah yep no ok okay sure thanks thank you please go on ahead continue proceed do it that try again".split()
)


class Hook:
    """The handling of one event from a host."""

    def __init__(self, options: HookOptions, event: JsonObject, warnings: list[str]) -> None:
        """Take the event as the host sent it. Anything that the user should be told is appended to `warnings`."""
        self._options = options
        self._event = event
        self._warnings = warnings
        self._client = Client(options, warnings)
        self._scopes = options.scopes(get_string(event, "cwd"))
        self._project_scope = self._scopes[0]
        self._session_id = get_string(event, "session_id")
        transcript_path = get_string(event, "transcript_path")
        self._transcript = Path(transcript_path).expanduser() if transcript_path else None

    def run(self) -> str:
        """Handle the event, and return the text to add to the model's context, which may be empty."""
        if self._event.get("agent_id"):  # A subagent's turn is not a conversation with the user.
            return ""

        match get_string(self._event, "hook_event_name"):
            case "SessionStart":
                return self._bring_back_handoff()
            case "UserPromptSubmit":
                return self._recall_for_prompt()
            case "Stop":
                self._store_finished_turn()
            case "SessionEnd":
                self._store_interrupted_turn()
            case "PreCompact":
                self._store_handoff()
            case unknown:
                raise HookError(f"it has no hook for the event {unknown[:40]!r}; run quoth connect again")
        return ""

    def _bring_back_handoff(self) -> str:
        """Return the handoff that a starting session should see, as a memory block, or an empty string."""
        delete_old_state_files(self._options.state_folder)
        self._client.catch_up()

        cause = get_string(self._event, "source")
        if cause == "clear":
            return ""
        if cause in ("compact", "resume"):
            session_handoff = self._find_latest_handoff(self._session_id)
            if session_handoff:
                text, time = session_handoff
                return handoff.as_memory_block(text, time)
        if cause == "compact":
            return ""

        project_handoff = self._find_latest_handoff(session_id="")
        if not project_handoff:
            return ""
        text, time = project_handoff
        is_recent = datetime.now(UTC) - time < _MAX_HANDOFF_AGE
        return handoff.as_memory_block(text, time) if is_recent else ""

    def _find_latest_handoff(self, session_id: str) -> tuple[str, datetime] | None:
        """Return the text and time of a session's latest handoff, or with an empty id the whole project's."""
        if queued := self._client.latest_queued(self._project_scope, handoff.RECORD_KIND, session_id):
            return queued
        return self._client.latest(self._project_scope, handoff.RECORD_KIND, session_id)

    def _recall_for_prompt(self) -> str:
        """Keep the prompt for the hook that ends its turn, and return a memory block for it, or an empty string."""
        prompt = self._get_masked_text("prompt", role="user")
        is_slash_command = re.match(r"/[\w:-]+(?:\s|$)", prompt)

        state = self._load_state()
        state.set_pending_prompt("" if is_slash_command else prompt)
        try:
            state.save()
        except OSError as error:
            self._warnings.append(f"cannot write to {self._options.state_folder}: {error.strerror}")
        self._client.catch_up()

        query = handoff.shorten(prompt, _MAX_QUERY_BYTES)
        if _GO_AHEAD_WORDS.issuperset(re.findall(r"\w+", query.lower())):
            return ""
        return self._client.recall(self._scopes, query)

    def _store_finished_turn(self) -> None:
        state = self._load_state()
        turn_id = get_string(self._event, "turn_id") or get_string(self._event, "prompt_id")
        reply = self._get_masked_text("last_assistant_message", role="assistant")
        self._client.store(self._project_scope, state.finish_turn(turn_id, reply))
        state.save()

    def _store_interrupted_turn(self) -> None:
        """Store what is left in the transcript as the session ends.

        A pending prompt that is not in the transcript is dropped, since another hook may have refused it.
        """
        state = self._load_state()
        state.set_pending_prompt("")
        self._client.store(self._project_scope, state.read_new_messages())
        state.save()

    def _store_handoff(self) -> None:
        """Store the new messages and a handoff, before the host compacts the conversation."""
        host = self._options.host
        state = self._load_state()
        messages = state.read_new_messages()

        instructions = self._get_masked_text("custom_instructions", role="user")
        text = handoff.compose(host, self._transcript, state.pending_prompt, instructions)
        if text:
            message = TranscriptMessage(
                text=text,
                role="assistant",
                session=self._session_id,
                time=datetime.now(UTC),
                source=host,
                external_id=f"{host}:{hash_strings(self._session_id, handoff.RECORD_KIND, text)}",
                kind=handoff.RECORD_KIND,
            )
            messages.append(message)
        self._client.store(self._project_scope, messages)
        state.save()

    def _load_state(self) -> SessionState:
        return SessionState(self._options.state_folder, self._options.host, self._session_id, self._transcript)

    def _get_masked_text(self, key: str, role: MessageRole) -> str:
        """Return a text from the event, cleaned and masked just as it would be if read from the transcript."""
        text = strip_injected_text(get_string(self._event, key), self._options.host, role)
        return mask_secrets(text)
