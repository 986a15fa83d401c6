"""Conversions between proto messages and the server's own types, in functions named `x_to_proto` and `x_from_proto`."""
