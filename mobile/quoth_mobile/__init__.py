"""The Quoth app."""
