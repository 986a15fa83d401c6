"""Remakes docs/images/console.png from the sample conversation.

    .venv/bin/python tests/slow/browser/screenshot.py

The picture has the machine's fonts. The committed one was made with Debian's fonts-inter and fonts-sil-charis.
"""

import sys
import tempfile
from datetime import UTC
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from quoth.importers import Options, Reading, store
from support.chromium import Console, launched
from support.harness import ROOT
from support.server_process import ServerProcess


def main():
    with tempfile.TemporaryDirectory() as scratch, ServerProcess(f"{scratch}/data", "--http", "127.0.0.1:0") as server:
        with server.connect() as memory, Reading(ROOT / "examples/conversation.jsonl", Options(UTC)) as reading:
            store(reading, memory.scope("alice"))
        size = {"viewport": {"width": 1080, "height": 720}, "device_scale_factor": 1.25}
        with launched() as browser, Console(browser, server.url, **size) as console:
            console.sign_in(server.key).open("ask", q="Which city has Alice lived in?", budget=130)
            console.page.screenshot(path=ROOT / "docs/images/console.png")


if __name__ == "__main__":
    main()
