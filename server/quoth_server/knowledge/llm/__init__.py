"""Asking language models. Nothing that one says is kept or shown until code has checked it against the records."""
