"""Drawing the claims of stored records again, without undoing what users have done to them.

`job` runs it, `planning` decides what becomes of each claim, and `first_release` reads what d3bc884 left behind.
"""
