"""The public API, over gRPC and HTTP. It translates requests and responses, and leaves the work to the layers below."""
