"""What tests need of the machine: the repository, programs, ports, files, and waiting."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

_SEARCH_FILES = """
import pathlib, sys
folder, needle = sys.argv[1:]
for file in pathlib.Path(folder).rglob("*"):
    if file.is_file() and needle.encode() in file.read_bytes().lower():
        print(file.name)
"""


def eventually(condition, seconds=90):
    """Wait until a function returns something true, and return that. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def files_holding(folder, needle):
    """Return the names of the files under a folder whose bytes hold a text, in any case.

    Another process does the search, since closing a database file here would drop this one's SQLite locks.
    """
    command = [sys.executable, "-S", "-c", _SEARCH_FILES, folder, needle.lower()]
    return subprocess.check_output(command, text=True).splitlines()


def program(name, *folders):
    """Return the path of a system program, on PATH or in some folders. Its absence skips a test, but fails it in CI."""
    path = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if path is None:
        if os.environ.get("CI") == "true":
            pytest.fail(f"{name} is not installed")
        pytest.skip(f"{name} is not installed")
    return path


def reserve_port():
    """Return a socket bound to a loopback port, which a server can still listen on, and its port.

    While it is open, Linux gives that port to nobody who asks for just any, as every outgoing connection does. Other
    systems would refuse the server too, so there it is closed at once.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    if sys.platform != "linux":
        holder.close()
    return holder, port


def free_port():
    """Return a loopback port on which nothing listens, and which stays reserved until the tests end."""
    holder, port = reserve_port()
    atexit.register(holder.close)
    return port
