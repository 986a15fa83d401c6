"""The readers of each file format. Each defines a `Format`, which `quoth.importers.reading` lists."""
