"""Dates in English text, resolved against the day on which it was written."""
