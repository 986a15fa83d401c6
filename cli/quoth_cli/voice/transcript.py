"""What `quoth listen` shows while it runs. This module imports `quoth_edge`, so it is itself imported only then."""

from quoth_cli.output import print_json, print_line, print_note, progress_bar
from quoth_edge.events import Behind, Event, Failure, Gap, Level, Utterance
from quoth_edge.profile import Profile

_MAX_METER_LEVEL = 0.99
"""The meter is a progress bar, which would count as finished once it was full."""


class Transcript:
    """Prints a pipeline's events as lines of text, above a bar. Enter it to show the bar.

    For a `live` microphone the bar is a meter of the loudness. Otherwise it shows the way through `total_seconds`.
    """

    def __init__(self, profile: Profile, total_seconds: float | None, *, live: bool, as_json: bool) -> None:
        self._profile = profile
        self._live = live
        self._as_json = as_json
        self._bar = progress_bar(show_estimate=not live)
        self._task = self._bar.add_task("Listening", total=1 if live else total_seconds)
        self._awaiting_first_audio = live
        self.utterance_count = 0
        self.failure_count = 0

    def __enter__(self) -> None:
        self._bar.start()

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def show_event(self, event: Event) -> None:
        """Print an event or move the bar for it, and count the utterances and the failures."""
        match event:
            case Level():
                self._show_level(event)
            case Utterance():
                self.utterance_count += 1
                self._print_utterance(event)
            case Gap(end=None):
                print_note(f"{event.start:%H:%M:%S} Not listening: {event.reason}.")
            case Gap():
                print_note(f"{event.start:%H:%M:%S} Nothing was heard until {event.end:%H:%M:%S}: {event.reason}.")
            case Failure():
                self.failure_count += 1
                speech = f"{event.seconds:.0f} s of speech"
                print_note(f"{event.time:%H:%M:%S} Could not recognise {speech}: {event.message}")
            case Behind():
                lag = f", {event.seconds:.0f} s behind" if event.seconds else ""
                self._bar.update(self._task, description=f"Listening{lag}")

    def _show_level(self, level: Level) -> None:
        if self._awaiting_first_audio:
            self._awaiting_first_audio = False
            print_note("Listening. Ctrl-C stops.")

        completed = min(level.loudness, _MAX_METER_LEVEL) if self._live else level.position
        self._bar.update(self._task, completed=completed)

    def _print_utterance(self, utterance: Utterance) -> None:
        name = self._profile.label(utterance.speaker)
        self._bar.stop()  # Or it would draw over the line.
        if self._as_json:
            print_json(
                {
                    "text": utterance.text,
                    "speaker": utterance.speaker,
                    "start": utterance.start,
                    "end": utterance.end,
                    "time": utterance.time,
                    "session": utterance.session,
                    "language": utterance.language,
                    "confidence": utterance.confidence,
                    "name": name,
                    "external_id": utterance.id,
                }
            )
        else:
            print_line((f"{utterance.time:%H:%M:%S} ", "dim"), (f"{name}: ", "bold"), utterance.text)
        self._bar.start()
