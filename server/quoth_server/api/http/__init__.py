"""The API as HTTP and JSON. It reads the proto's descriptors and calls the gRPC servicers, so it cannot drift."""
