"""The life cycle of records: validating, writing, indexing, listing, watching and deleting them."""
