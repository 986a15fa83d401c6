"""Groups of the methods of Scope and Memory, as base classes, so that each subject has a file of its own."""
