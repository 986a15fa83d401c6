"""Loading and running models: embedders, rerankers, language models and users' plug-ins."""

import os

# The model libraries read their settings on import, and all of them are imported from within this package.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # Batches already run side by side.
