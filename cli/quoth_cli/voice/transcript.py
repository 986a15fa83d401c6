"""A pipeline's events in the terminal: lines of text, above a meter of the level or of the way through a file."""

from quoth_cli.output import note, print_json, progress_bar, say
from quoth_edge.events import Behind, Event, Failure, Gap, Level, Utterance
from quoth_edge.profile import Profile


class Transcript:
    def __init__(self, profile: Profile, as_json: bool, seconds: float | None, *, live: bool) -> None:
        self._profile, self._as_json, self._live = profile, as_json, live
        self._bar = progress_bar(timed=not live)
        self._task = self._bar.add_task("Listening", total=1 if live else seconds)
        self._announced = not live
        self.count = self.failed = 0

    def __enter__(self) -> None:
        self._bar.start()

    def __exit__(self, *_: object) -> None:
        self._bar.stop()

    def show(self, event: Event) -> None:
        match event:
            case Level():
                if not self._announced:
                    self._announced = True
                    note("Listening. Ctrl-C stops.")
                self._bar.update(self._task, completed=min(event.loudness, 0.99) if self._live else event.position)
            case Utterance():
                self.count += 1
                self._print(event)
            case Gap(end=None):
                note(f"{event.start:%H:%M:%S} Not listening: {event.reason}.")
            case Gap():
                note(f"{event.start:%H:%M:%S} Nothing was heard until {event.end:%H:%M:%S}: {event.reason}.")
            case Failure():
                self.failed += 1
                note(f"{event.time:%H:%M:%S} Could not recognise {event.seconds:.0f} s of speech: {event.message}")
            case Behind():
                behind = f", {event.seconds:.0f} s behind" if event.seconds else ""
                self._bar.update(self._task, description=f"Listening{behind}")

    def _print(self, said: Utterance) -> None:
        name = self._profile.label(said.speaker)
        self._bar.stop()  # Or it would draw over the line.
        if self._as_json:
            fields = ("text", "speaker", "start", "end", "time", "session", "language")
            print_json({field: getattr(said, field) for field in fields} | {"name": name, "external_id": said.id})
        else:
            say((f"{said.time:%H:%M:%S} ", "dim"), (f"{name}: ", "bold"), said.text)
        self._bar.start()
