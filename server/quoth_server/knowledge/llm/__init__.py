"""The uses of language models: extracting and reviewing claims, planning calculations, and writing summaries.

Nothing that a model says is stored or shown until code has checked it against the records.
"""
