"""A scope as a file, and back."""
