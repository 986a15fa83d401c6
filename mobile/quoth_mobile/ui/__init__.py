"""The screens. Kivy reads its settings when it is first imported, so they are made here, before any module needs it."""

import logging
import os

from quoth_mobile.host import Host


def run(host: Host) -> None:
    """Show the app until its window is closed."""
    # Otherwise Kivy takes over the command line and logging, and keeps files of its own in the user's home.
    os.environ.update(KIVY_NO_ARGS="1", KIVY_NO_CONFIG="1", KIVY_NO_FILELOG="1", KIVY_LOG_MODE="PYTHON")
    # It also calls the lack of xclip critical, though that costs only pasting with the middle button.
    logging.getLogger("kivy").addFilter(lambda record: not record.getMessage().startswith("Cutbuffer"))
    from kivy.config import Config
    from kivy.utils import platform

    Config.set("kivy", "exit_on_escape", "0")
    Config.set("graphics", "multisamples", 0)  # Shapes and icons smooth their own edges, for less power.
    if platform != "android":
        for option, value in {"width": 400, "height": 820, "minimum_width": 320, "minimum_height": 480}.items():
            Config.set("graphics", option, value)
        Config.remove_section("input")  # Its defaults take a laptop's touchpad for a touch screen.
        Config.add_section("input")
        Config.set("input", "mouse", "mouse,disable_multitouch")

    from quoth_mobile.ui.app import QuothApp

    QuothApp(host).run()
