"""The `quoth` command line.

`commands.py` lists every command with its module. `options.py`, `destination.py`, `output.py` and `display.py` hold
what the commands share, and each other module is named for its command or its family of commands.

A command's docstring is what its `--help` prints, and its parameters' names are its flags and arguments.
"""
