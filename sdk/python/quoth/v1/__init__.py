"""Generated from proto/quoth/v1 by scripts/generate."""
