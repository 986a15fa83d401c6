"""Rules that find statements in a text by patterns, with no language model.

The rules are cautious, since a wrong fact costs more than a missing one. They are data, in `patterns.toml` and
`words.toml`. `grammar` compiles them, and `matcher` applies them.
"""

from quoth_server.knowledge.rules.clauses import Modality, modality_of
from quoth_server.knowledge.rules.matcher import extract_statements

__all__ = ["Modality", "extract_statements", "modality_of"]
