"""Exporting a scope as the lines of a file, and restoring a scope from them."""
