"""The operator's checks and copies, which work on the database itself."""
