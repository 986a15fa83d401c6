"""Runs the `quoth` command for tests."""

import io
import logging
import os
import subprocess
import sys
from unittest import mock

from quoth_cli.main import main

_NEED_A_PROCESS = {"--help", "--version", "hook", "mcp", "serve"}
"""These take over the process's signals, log, garbage collector or exit."""
_READ_AT_START = {"BROWSER", "TZ"}
"""A process reads these variables once."""


def quoth(*arguments, stdin=None, **variables):
    """Run the command in this process, with some environment variables, and return what `subprocess.run` would.

    That saves a start of Python and a load of the model. A command that needs a process to itself gets one.
    """
    arguments = [str(argument) for argument in arguments]
    if arguments[0] in _NEED_A_PROCESS or variables.keys() & _READ_AT_START:
        return quoth_process(*arguments, stdin=stdin, **variables)

    streams = {
        "stdin": io.TextIOWrapper(io.BufferedReader(io.BytesIO((stdin or "").encode()))),
        "stdout": io.TextIOWrapper(io.BytesIO(), write_through=True),
        "stderr": io.TextIOWrapper(io.BytesIO(), write_through=True),
    }
    status = 0
    with (
        mock.patch.dict(os.environ, {name: str(value) for name, value in variables.items()}),
        mock.patch.multiple(sys, argv=["quoth", *arguments], **streams),
        mock.patch.object(logging.root, "handlers", []),  # So that a warning reaches stderr, as in a process.
    ):
        try:
            main()
        except SystemExit as ended:
            status = ended.code or 0
    output = [streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr")]
    return subprocess.CompletedProcess(arguments, status, *output)


def quoth_process(*arguments, stdin=None, **variables):
    """Run the command in a new Python process, as a user does."""
    command = [sys.executable, "-m", "quoth", *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, env=os.environ | variables, check=False)


def assert_one_line(result, *parts):
    """Check that a command failed with a single line of error, which holds each of some texts."""
    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    for part in parts:
        assert part in result.stderr
