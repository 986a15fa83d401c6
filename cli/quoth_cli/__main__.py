"""Runs the command for `python -m quoth_cli`."""

from quoth_cli.main import main

main()
