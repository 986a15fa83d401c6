"""Speech recognition: turns audio into words with their times."""
