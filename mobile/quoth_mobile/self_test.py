"""The self-test's checks. Each returns a sentence about what it found, or raises `QuothError`."""

import contextlib
import math
import time

import numpy as np

from quoth_edge.audio import duration
from quoth_edge.microphone import MicrophoneLost
from quoth_mobile import speech_models
from quoth_mobile.account import Account
from quoth_mobile.platform_interface import Platform, Progress

_RECORDING_SECONDS = 2
_QUIET_DBFS = -40  # Speech at arm's length peaks well above this.


def check_microphone(platform: Platform) -> str:
    """Record for two seconds, and report the peak level. Complete silence is an error."""
    platform.ask_for_microphone()
    recorded_seconds = 0.0
    peak = 0.0
    with contextlib.closing(platform.create_microphone()) as microphone:
        microphone.open()
        while recorded_seconds < _RECORDING_SECONDS:
            samples = microphone.read()
            recorded_seconds += duration(samples)
            peak = max(peak, float(np.abs(samples).max(initial=0)))

    if not peak:
        raise MicrophoneLost("it gives only silence; check that it is not muted, or switched off for apps")
    decibels = 20 * math.log10(peak)
    advice = ", which is quiet; speak up during the test, or move closer" if decibels < _QUIET_DBFS else ""
    return f"It hears sound, peaking at {decibels:.0f} dB{advice}"


def check_models(platform: Platform, progress: Progress) -> str:
    """Verify the speech models' checksums, then load and run them, and report how long that took."""
    bundle = speech_models.current_bundle(platform, progress)
    bundle.verify()

    started_at = time.monotonic()
    with speech_models.load(platform, progress) as models:
        models.check()
    elapsed_seconds = time.monotonic() - started_at
    return f"{speech_models.describe(bundle)}: intact, and loaded and ran in {elapsed_seconds:.1f} s"


def check_connection(account: Account) -> str:
    """Call the server, and report its version, whether the connection is encrypted, and when the key expires."""
    status = account.memory.status()
    encryption = "over TLS" if account.pairing.tls else "without encryption"
    expiry = f"; the key expires on {status.key.expires_at.astimezone():%Y-%m-%d}" if status.key.expires_at else ""
    return f"Quoth {status.version} answered {encryption}, and accepts the key{expiry}"
