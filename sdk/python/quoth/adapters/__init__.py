"""Adapters that give the agents of other frameworks a memory. Each module needs the extra of the same name."""
