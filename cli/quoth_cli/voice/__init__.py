"""`quoth listen`, `voices` and `bundle`: the commands of the `edge` extra.

They import `quoth_edge` only when they run, so that their help works without the extra.
"""
