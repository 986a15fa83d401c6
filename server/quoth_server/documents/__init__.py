"""Text files, kept as records."""
