"""Stage 3: a linear model over named signals, whose weights are a data file."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quoth_server.domain.errors import first_line, invalid
from quoth_server.models.interface import Floats

SHIPPED = Path(__file__).with_name("weights.json")
RERANKER = "reranker"


class Contribution(NamedTuple):
    name: str
    value: float
    contribution: float


@dataclass(frozen=True, slots=True)
class Ranker:
    turn: Mapping[str, float]
    """Weights for a turn in a conversation."""
    standalone: Mapping[str, float]
    """Weights for a note or document, which is judged on its own text."""

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Ranker":
        advice = "give a file that quoth fit-ranker wrote"
        try:
            data = json.loads(path.read_bytes())
            turn, standalone = ({name: float(w) for name, w in data[kind].items()} for kind in ("turn", "standalone"))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise invalid(f"cannot read the ranker {path}: {first_line(error)}; {advice}") from error
        known = cls.load().names if path != SHIPPED else {*turn, *standalone}
        if wrong := [
            name for own in (turn, standalone) for name in own if name not in known or not math.isfinite(own[name])
        ]:
            raise invalid(f"the ranker {path} has an unknown signal or no number for {wrong[0]!r}; {advice}")
        return cls(turn, standalone)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({"turn": self.turn, "standalone": self.standalone}, indent=2) + "\n")

    @property
    def text(self) -> str:
        return json.dumps({"turn": self.turn, "standalone": self.standalone})

    @property
    def names(self) -> set[str]:
        return {*self.turn, *self.standalone}

    def score(self, signals: Mapping[str, Floats]) -> Floats:
        weights = np.array([[own.get(name, 0) for name in signals] for own in (self.turn, self.standalone)], np.float32)
        as_turn, as_standalone = weights @ np.array(list(signals.values()))
        return np.asarray(np.where(signals["standalone"] > 0, as_standalone, as_turn), np.float32)

    def explain(
        self, signals: Mapping[str, Floats], fixed: Mapping[str, float], candidate: int
    ) -> tuple[Contribution, ...]:
        """`fixed` are the weights of the signals that are not fitted."""
        weights = {**(self.standalone if signals["standalone"][candidate] else self.turn), **fixed}
        values = {name: float(column[candidate]) for name, column in signals.items()}
        parts = (Contribution(name, value, value * weights.get(name, 0)) for name, value in values.items())
        return tuple(sorted((part for part in parts if part.contribution), key=lambda part: -abs(part.contribution)))
