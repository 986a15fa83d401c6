"""The API over HTTP and JSON.

It is built from the proto's descriptors and calls the gRPC servicers, so it cannot drift from the gRPC API.
"""
