"""Remakes docs/images/console.png from the sample conversation and one exchange with an assistant.

    .venv/bin/python tests/slow/browser/screenshot.py

The picture has the machine's fonts. The committed one was made with Debian's fonts-inter and fonts-sil-charis.
"""

import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from quoth.importers import Options, Reading, store
from support.chromium import Console, launched
from support.harness import ROOT
from support.samples import assistant, user
from support.server_process import ServerProcess

EXCHANGE = [user("Always give me quantities in grams."), assistant("Noted.")]
REQUEST = "What should I bake for Tomas?"


def main():
    with tempfile.TemporaryDirectory() as scratch, ServerProcess(f"{scratch}/data", "--http", "127.0.0.1:0") as server:
        with server.connect() as memory, Reading(ROOT / "examples/conversation.jsonl", Options(UTC)) as reading:
            alice = memory.scope("alice")
            store(reading, alice)
            fields = {"speaker": "Alice", "session": "kitchen", "time": datetime(2026, 7, 4, 9, 30, tzinfo=UTC)}
            alice.remember_turn(EXCHANGE, wait=True, **fields)
        size = {"viewport": {"width": 1080, "height": 900}, "device_scale_factor": 1.25}
        with launched() as browser, Console(browser, server.url, **size) as console:
            console.sign_in(server.key).open("ask", q=REQUEST)
            console.page.screenshot(path=ROOT / "docs/images/console.png")


if __name__ == "__main__":
    main()
