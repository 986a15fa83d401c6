"""quoth listen."""

import contextlib
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from quoth.errors import QuothError, invalid
from quoth_cli.device import ProfileFolder
from quoth_cli.options import DEFAULT_SCOPE, AsJson, Destination, ScopeName, Timezone, moment, with_memory, zone
from quoth_cli.output import counted, note, when
from quoth_cli.voice.options import (
    AudioFile,
    BundleFolder,
    MicrophoneName,
    Model,
    Recogniser,
    edge_package,
    load_models,
    open_profile,
    scratch_profile,
    sending,
)

if TYPE_CHECKING:
    from quoth_edge.pipeline import Pipeline

app = typer.Typer()


@app.command()
@with_memory(create=True, lazily=True)
def listen(
    destination: Destination,
    file: AudioFile = None,
    microphone: MicrophoneName = None,
    scope: ScopeName = DEFAULT_SCOPE,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the transcript, and keep nothing.")] = False,
    language: Annotated[str | None, typer.Option(help="A code such as en or pt; by default auto.")] = None,
    time: Annotated[str | None, typer.Option(help="When the file's recording began, in ISO 8601.")] = None,
    timezone: Timezone = None,
    again: Annotated[bool, typer.Option("--again", help="Skip no part of a file that was heard before.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Only recognise speech that failed or was left.")] = False,
    model: Model = None,
    recogniser: Recogniser = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")] = "auto",
    bundle: BundleFolder = None,
    profile: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Turn speech into records, each with its speaker. Only text leaves this device. Ctrl-C stops."""
    if sum(map(bool, (file, microphone, retry))) > 1 or (retry and dry_run):
        raise invalid("keep one of --file, --microphone and --retry, and use --retry without --dry-run")
    if time and not file:
        raise invalid("--time is for a --file; the microphone's speech gets the present time")
    with edge_package(), contextlib.ExitStack() as stack:
        from quoth_cli.voice.transcript import Transcript
        from quoth_edge.desktop.files import FileSource
        from quoth_edge.desktop.microphone import DesktopMicrophone
        from quoth_edge.microphone import LiveSource
        from quoth_edge.pipeline import Pipeline

        recording = FileSource(file, moment(time, "--time", timezone), zone(timezone)) if file else None
        models = stack.enter_context(load_models(bundle, model, recogniser, device))
        kept = stack.enter_context(scratch_profile(scope, profile)) if dry_run else open_profile(scope, profile)
        live = not (file or retry)
        transcript = Transcript(kept, as_json, recording.seconds if recording else None, live=live)
        pipeline = Pipeline(models, kept, transcript.show, language)
        if not dry_run:
            stack.enter_context(sending(kept, destination, capturing=True))
        note(f"Recognising on {models.recogniser.device}.")
        if recording and not (time or dry_run):
            note(f"The recording is dated {when(recording.time)}, going by the file; --time sets another.")
        with transcript, _stopped_by_signals(pipeline, live=live) as signals:
            if retry:
                kept.retry()
                pipeline.catch_up()
            else:
                pipeline.run(recording or LiveSource(DesktopMicrophone(microphone)), again=again)
        if waiting := kept.held.waiting_seconds():
            note(
                f"{waiting:.0f} s of speech "
                + ("was not recognised." if dry_run else "waits for quoth listen --retry.")
            )
    note(f"Heard {counted(transcript.count, 'utterance')}" + (", and kept nothing." if dry_run else f" for {scope}."))
    if pipeline.skipped:
        note(f"Skipped {counted(pipeline.skipped, 'segment')} that this device had already heard; --again skips none.")
    if transcript.failed:
        advice = "" if dry_run else "; the audio is held for quoth listen --retry"
        raise QuothError(f"recognition failed on {counted(transcript.failed, 'segment')}{advice}", "MODEL_UNAVAILABLE")
    if signals and file:
        raise QuothError(f"stopped before the end of {file}; hearing it again adds only the rest", "CLOSED")


@contextlib.contextmanager
def _stopped_by_signals(pipeline: "Pipeline", *, live: bool) -> Iterator[list[int]]:
    """The first Ctrl-C finishes what a microphone heard. Any other signal leaves the rest for the next run."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        finish = live and received == [signal.SIGINT]
        pipeline.stop(finish=finish)
        with contextlib.suppress(OSError, RuntimeError):  # The terminal may be gone, or in the middle of a write.
            note("Finishing what was heard; Ctrl-C again leaves it for the next run." if finish else "Stopping.")

    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As nohup sets it.
        numbers.append(signal.SIGHUP)
    earlier = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
