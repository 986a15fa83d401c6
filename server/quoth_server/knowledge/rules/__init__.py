"""Rules that find statements in a text by patterns, with no language model.

The rules are cautious, since a wrong fact costs more than a missing one. They are data, in the folders `areas` and
`english`. `grammar` compiles them, and `matcher` applies them.
"""

from quoth_server.knowledge.rules.clauses import Modality, modality_of
from quoth_server.knowledge.rules.matcher import extract_statements
from quoth_server.knowledge.rules.tasks import Task, find_task, leaves_terms_out

__all__ = ["Modality", "Task", "extract_statements", "find_task", "leaves_terms_out", "modality_of"]
