"""The database's tables, queries and migrations. No other package holds any SQL.

A function marked `@reads` or `@writes` is awaited with a `Database` in place of its first argument. Any other that
takes a `Connection` is a step inside its caller's transaction.
"""
