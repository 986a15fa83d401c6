"""One scope's search structures."""
