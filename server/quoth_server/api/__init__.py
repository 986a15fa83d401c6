"""gRPC servicers: translation only."""
