"""The in-memory search structures of each scope, and the cache that keeps them up to date."""
