"""What needs the `edge` extra's packages, which a phone does not have."""
