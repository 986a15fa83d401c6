"""The web console: its pages, and the few routes that they need besides the public API."""
