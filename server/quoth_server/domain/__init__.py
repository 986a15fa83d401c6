"""Plain types, rules and errors."""
