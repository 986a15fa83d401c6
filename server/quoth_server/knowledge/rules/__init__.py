"""Statements found by patterns, with no language model. The rules are cautious: a wrong fact costs more than none."""

from quoth_server.knowledge.rules.extraction import extract
from quoth_server.knowledge.rules.modality import Mood, mood

__all__ = ["Mood", "extract", "mood"]
