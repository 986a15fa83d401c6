"""The Quoth server. `docs/reference/architecture.md` is the map."""
