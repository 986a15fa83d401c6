"""Checks that a statement's value is of the type that its predicate takes: a place, an employer or a name.

`checks` judges a statement. It looks names up in `places` and `words`, which read `data/` and `names.toml`.
"""

from quoth_server.knowledge.value_types.checks import DOUBTFUL, check_type
from quoth_server.knowledge.value_types.places import contains, same_place
from quoth_server.knowledge.value_types.words import is_given_name

__all__ = ["DOUBTFUL", "check_type", "contains", "is_given_name", "same_place"]
