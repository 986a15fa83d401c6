"""Runs the `quoth` command for `python -m quoth`. The command is a package of its own, which the SDK never imports."""

import runpy

runpy.run_module("quoth_cli", run_name="__main__")
