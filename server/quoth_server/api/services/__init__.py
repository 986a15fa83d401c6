"""The servicers, one class for each service of the proto, whose comments are the full contract of each method."""
