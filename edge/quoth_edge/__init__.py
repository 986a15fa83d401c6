"""Audio to speaker-labelled text records, on the device.

Outside `quoth_edge.desktop` it needs only NumPy, the SDK and ONNX Runtime's shared library, as a phone has them.
"""

import os

# These libraries read their settings as they load.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
