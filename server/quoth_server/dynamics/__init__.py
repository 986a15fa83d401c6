"""How memory changes with use and time."""
