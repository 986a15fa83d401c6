"""The voice pipeline, which turns audio into text records with their speakers, on the device.

Start reading at `pipeline.Pipeline`. Outside `quoth_edge.desktop`, the package needs only what a phone has: NumPy,
the SDK and ONNX Runtime's shared library.
"""

import os

# These libraries read their settings as they load, so the settings must come before any import of them.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
