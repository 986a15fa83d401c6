"""The fitted weights of Context's gate and ranking, and their file."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from quoth_server.context.ranking import BlendWeights

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.json")
"""The file that `quoth fit-context` writes."""


@dataclass(frozen=True, slots=True)
class ContextWeights:
    """The weights of two linear models."""

    blend: BlendWeights
    gate: Mapping[str, float]
    """Whether a message needs memory at all."""

    @classmethod
    def load(cls, path: Path = SHIPPED_WEIGHTS) -> "ContextWeights":
        """Read a file that `save` wrote."""
        return cls(**json.loads(path.read_bytes()))

    def save(self, path: Path) -> None:
        """Write the file."""
        path.write_text(json.dumps(asdict(self), indent=2) + "\n")
