"""The `quoth-app` command, which runs the app on a desktop."""

import argparse
import os
import sys
from pathlib import Path

from quoth import QuothError

_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")


def main() -> None:
    """Read the command line, and show the app until its window is closed."""
    parser = argparse.ArgumentParser(prog="quoth-app", description="Listen, and ask later what was said and by whom.")
    parser.add_argument("link", nargs="?", help="a pairing link from quoth pair; it can also be pasted into the app")
    parser.add_argument(
        "--folder", type=Path, default=Path("~/.quoth-app"), metavar="DIR", help="for the app's data (%(default)s)"
    )
    parser.add_argument("--microphone", metavar="NAME", help="an input device other than the system's default")
    options = parser.parse_args()

    # Without a display, SDL would carry on with a window that nobody can see.
    if sys.platform == "linux" and not any(os.environ.get(name) for name in _DISPLAY_VARIABLES):
        sys.exit("there is no display to show the app on; quoth listen works in a terminal")

    try:
        from quoth_mobile.platforms.desktop import DesktopPlatform
        from quoth_mobile.ui import run_app

        run_app(DesktopPlatform(options.folder, options.link, options.microphone))
    except ModuleNotFoundError as error:
        sys.exit(f'the app needs {error.name}; install it with pip install "quoth[mobile]"')
    except QuothError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
