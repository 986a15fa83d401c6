"""Fit the ranker to labelled questions."""
