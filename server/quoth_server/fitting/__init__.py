"""Fit the server's small models to examples, and test how good the result is.

The ranker's examples come from labelled sets (`quoth fit-ranker`) or from a tenant's feedback (`quoth tune`). Context's
come from `labelled/` (`quoth fit-classifiers`) and from labelled sets (`quoth fit-context`).
"""
