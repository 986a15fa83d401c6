"""Runs the voice pipeline with only the libraries that the phone has, at the phone's versions."""

import json
import os
import subprocess

from quoth_edge.audio import to_pcm
from support.harness import ROOT, program
from support.speech import talk

PHONE_SCRIPT = """
import json, sys
from datetime import UTC, datetime
from pathlib import Path

from quoth import Memory
from quoth_edge import enrolment
from quoth_edge.audio import Chunk, from_pcm
from quoth_edge.bundle import Bundle
from quoth_edge.models import Models
from quoth_edge.pipeline import Pipeline
from quoth_edge.profile import Profile

bundle, library, folder, address, key = sys.argv[1:]

class Source:
    live, key = True, "phone"
    def chunks(self):
        yield Chunk(from_pcm(sys.stdin.buffer.read()), datetime.now(UTC))

profile = Profile(folder, "home")
with Models.load(Bundle.open(bundle), library=library) as models, Memory.connect(address, key) as memory:
    models.check()
    Pipeline(models, profile, lambda event: None).run(Source())
    profile.outbox.drain(memory)
files = {name.partition(".")[0]: getattr(module, "__file__", None) or "" for name, module in sys.modules.items()}
print(json.dumps(sorted(name for name, file in files.items() if ".tools" in file)))
"""


def test_the_phones_path_runs_on_the_phones_versions_and_nothing_else(bundle, server, key, scope, tmp_path):
    python = program(str(ROOT / ".tools/phone/bin/python"))
    packages = ROOT / ".tools/phone-voice"
    (library,) = (packages / "onnxruntime/capi").glob("libonnxruntime.*")
    assert "1.24.2" in library.name
    assert "onnxruntime-android:1.24.2" in (ROOT / "mobile/buildozer.spec").read_text()

    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(map(str, (ROOT / "sdk/python", ROOT / "edge", packages))),
        "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python",
    }
    pcm = to_pcm(talk("ana: The spare key is in the blue tin.", "ben: My train leaves on Friday morning.", pause=0.2))
    command = [python, "-c", PHONE_SCRIPT, bundle.folder, library, tmp_path, server.address, key]
    imported = json.loads(subprocess.check_output(command, input=pcm, env=environment))
    assert set(imported) - {"_distutils_hack"} == {"google", "grpc", "numpy"}

    first, second = scope.records()
    assert (first.text, second.text) == ("The spare key is in the blue tin.", "My train leaves on Friday morning.")
    assert first.speaker != second.speaker
