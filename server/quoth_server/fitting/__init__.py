"""Fit the ranker's weights to examples, and test how good the result is.

The examples come from labelled sets (`quoth fit-ranker`) or from a tenant's feedback (`quoth tune`).
"""
