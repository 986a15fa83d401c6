"""Refitting a tenant's ranker to its feedback."""
