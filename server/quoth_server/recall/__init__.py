"""Recall: from a query to a pack of quoted evidence that fits a budget.

The stages, in order:

1. `query` parses the query.
2. `gathering` finds candidates in the scopes' indexes, and `signals` measures them.
3. `ranker` scores them, and `crowding` lowers those that repeat each other.
4. `pack_builder` fills the budget. `later_words` adds what changed its quotes, and `annotator` the facts and notes.
5. `prompt` renders the result.

Each stage is a synchronous function from values to values, and reads neither the database nor the clock.
`pipeline` runs them, and between them reads the database and calls the models.
"""
