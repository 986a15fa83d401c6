"""Read the query, gather, rank, pack, render."""
