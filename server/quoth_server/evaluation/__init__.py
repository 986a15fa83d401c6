"""Measure recall on labelled sets, through the SDK like any client."""
