"""Conversions between the client's types and protobuf messages, so that users never touch a message.

An `encode_` function turns a client's value into its form on the wire, and a `decode_` function does the reverse.
Protobuf has no null for a string or a number, so most decoders read an empty one as None. They copy a repeated field
with `[:]`, which gives a plain list.
"""
