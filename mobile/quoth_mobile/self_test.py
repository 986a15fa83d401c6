"""Checks of the microphone, the models and the connection. Each says what it found, or raises QuothError."""

import contextlib
import math
import time

import numpy as np

from quoth_edge.audio import seconds
from quoth_edge.microphone import MicrophoneLost
from quoth_mobile import speech_models
from quoth_mobile.account import Account
from quoth_mobile.host import Host, Progress

_LISTEN_SECONDS = 2
_QUIET_DBFS = -40  # Speech at arm's length peaks well above this.


def microphone(host: Host) -> str:
    host.ask_for_microphone()
    heard = peak = 0.0
    with contextlib.closing(host.microphone()) as opened:
        opened.open()
        while heard < _LISTEN_SECONDS:
            samples = opened.read()
            heard, peak = heard + seconds(samples), max(peak, float(np.abs(samples).max(initial=0)))
    if not peak:
        raise MicrophoneLost("it gives only silence; check that it is not muted, or switched off for apps")
    decibels = 20 * math.log10(peak)
    advice = ", which is quiet; speak up during the test, or move closer" if decibels < _QUIET_DBFS else ""
    return f"It hears sound, peaking at {decibels:.0f} dB{advice}"


def models(host: Host, progress: Progress) -> str:
    bundle = speech_models.in_use(host, progress)
    bundle.verify()
    began = time.monotonic()
    with speech_models.load(host, progress) as loaded:
        loaded.check()
    return f"{speech_models.describe(bundle)}: intact, and loaded and ran in {time.monotonic() - began:.1f} s"


def connection(account: Account) -> str:
    status = account.memory.status()
    secrecy = "over TLS" if account.pairing.tls else "without encryption"
    expiry = f"; the key expires on {status.key.expires_at.astimezone():%Y-%m-%d}" if status.key.expires_at else ""
    return f"Quoth {status.version} answered {secrecy}, and accepts the key{expiry}"
