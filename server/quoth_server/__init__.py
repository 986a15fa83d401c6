"""The Quoth server. `docs/architecture.md` is the map."""
