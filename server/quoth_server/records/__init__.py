"""Validate, commit, acknowledge, index."""
