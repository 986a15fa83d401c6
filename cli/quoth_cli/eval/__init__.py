"""The commands that run on labelled sets: `quoth eval`, and those that fit models.

Their flags and output are here, and their work is in `quoth_server.evaluation`. `reports`, `chart` and `files` import
the server's package, so the commands import them only when they run.
"""
