"""The entry point of `python -m quoth_cli`, which `python -m quoth` runs too."""

from quoth_cli.main import main

main()
