"""Conversions between proto messages and the server's own types."""
