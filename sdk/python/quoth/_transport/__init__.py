"""The gRPC channel, and the streams that run over it."""
