"""Who spoke which words."""
