"""One gRPC servicer for each service of the proto. They translate requests, and leave the work to the layers below."""
