"""The plain types, validation rules and errors that every other layer shares."""
