"""The parts of the voice pipeline that need the `edge` extra's packages, which a phone does not have."""
