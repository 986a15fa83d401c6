"""`quoth listen`: run the voice pipeline on a microphone or a file, and send what it hears as records."""

import contextlib
import signal
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from quoth.errors import QuothError, invalid
from quoth_cli.destination import Destination, with_destination
from quoth_cli.options import DEFAULT_SCOPE, AsJson, ScopeName, Timezone, parse_time, parse_timezone
from quoth_cli.output import format_count, format_time, print_note
from quoth_cli.voice.delivery import sending_writes
from quoth_cli.voice.options import (
    AudioFile,
    BundleFolder,
    MicrophoneName,
    ProfileFolder,
    RecogniserName,
    WhisperModel,
    load_models,
    needs_edge_extra,
)
from quoth_cli.voice.profile_folders import open_profile, open_scratch_profile

if TYPE_CHECKING:
    from quoth_cli.voice.transcript import Transcript
    from quoth_edge.pipeline import Pipeline

app = typer.Typer()


@app.command()
@with_destination(create=True)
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
    model: WhisperModel = None,
    recogniser: Annotated[
        RecogniserName | None, typer.Option(help="faster-whisper by default; onnx is the phone's.")
    ] = None,
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="auto takes a GPU if there is one.")] = "auto",
    bundle: BundleFolder = None,
    folder: ProfileFolder = None,
    as_json: AsJson = False,
) -> None:
    """Turn speech into records, each with its speaker. Only text leaves this device. Ctrl-C stops."""
    inputs = [bool(file), bool(microphone), retry]
    if inputs.count(True) > 1 or (retry and dry_run):
        raise invalid("keep one of --file, --microphone and --retry, and use --retry without --dry-run")
    if time and not file:
        raise invalid("--time is for a --file; the microphone's speech gets the present time")
    live = not (file or retry)

    with needs_edge_extra(), contextlib.ExitStack() as stack:
        from quoth_cli.voice.transcript import Transcript
        from quoth_edge.desktop.files import FileSource
        from quoth_edge.desktop.microphone import DesktopMicrophone
        from quoth_edge.microphone import LiveSource
        from quoth_edge.pipeline import Pipeline

        recording = None
        if file:
            recording = FileSource(file, parse_time(time, "--time", timezone), parse_timezone(timezone))
        models = stack.enter_context(load_models(bundle, model=model, recogniser=recogniser, device=device))
        profile = stack.enter_context(open_scratch_profile(scope, folder)) if dry_run else open_profile(scope, folder)

        total_seconds = recording.seconds if recording else None
        transcript = Transcript(profile, total_seconds, live=live, as_json=as_json)
        pipeline = Pipeline(models, profile, transcript.show_event, language)
        if not dry_run:
            stack.enter_context(sending_writes(profile, destination, capturing=True))

        print_note(f"Recognising on {models.recogniser.device}.")
        if recording and not (time or dry_run):
            print_note(f"The recording is dated {format_time(recording.time)}, going by the file; --time sets another.")

        with transcript, _stop_on_signals(pipeline, live=live) as received_signals:
            if retry:
                profile.retry()
                pipeline.catch_up()
            else:
                pipeline.run(recording or LiveSource(DesktopMicrophone(microphone)), again=again)

        if waiting_seconds := profile.pending_audio.waiting_seconds():
            outcome = "was not recognised" if dry_run else "waits for quoth listen --retry"
            print_note(f"{waiting_seconds:.0f} s of speech {outcome}.")

    _report_totals(transcript, pipeline, scope, dry_run=dry_run)
    if received_signals and file:
        raise QuothError(f"stopped before the end of {file}; hearing it again adds only the rest", "CLOSED")


def _report_totals(transcript: "Transcript", pipeline: "Pipeline", scope: str, *, dry_run: bool) -> None:
    """Say how much was heard and skipped, and raise an error if recognition failed on any segment."""
    utterances = format_count(transcript.utterance_count, "utterance")
    print_note(f"Heard {utterances}, and kept nothing." if dry_run else f"Heard {utterances} for {scope}.")

    if pipeline.skipped:
        segments = format_count(pipeline.skipped, "segment")
        print_note(f"Skipped {segments} that this device had already heard; --again skips none.")

    if transcript.failure_count:
        segments = format_count(transcript.failure_count, "segment")
        advice = "" if dry_run else "; the audio is held for quoth listen --retry"
        raise QuothError(f"recognition failed on {segments}{advice}", "MODEL_UNAVAILABLE")


@contextlib.contextmanager
def _stop_on_signals(pipeline: "Pipeline", *, live: bool) -> Iterator[list[int]]:
    """Stop the pipeline if a signal arrives during the block, and yield the list to which each signal is added.

    After a first Ctrl-C, what a microphone has heard is still recognised. Any other signal leaves it for the next run.
    """
    received_signals: list[int] = []

    def stop(signal_number: int, _frame: object) -> None:
        received_signals.append(signal_number)
        finish = live and received_signals == [signal.SIGINT]
        pipeline.stop(finish=finish)
        message = "Finishing what was heard; Ctrl-C again leaves it for the next run." if finish else "Stopping."
        with contextlib.suppress(OSError, RuntimeError):  # The terminal may be gone, or in the middle of a write.
            print_note(message)

    signal_numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup it stays ignored.
        signal_numbers.append(signal.SIGHUP)

    earlier_handlers = {number: signal.signal(number, stop) for number in signal_numbers}
    try:
        yield received_signals
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)
