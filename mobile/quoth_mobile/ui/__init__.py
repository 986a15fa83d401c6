"""The app's screens, written in Kivy.

Kivy reads its settings when it is first imported. So this module makes them, and only then imports the screens.
"""

import logging
import os

from quoth_mobile.platform_interface import Platform

_DESKTOP_WINDOW = {"width": 400, "height": 820, "minimum_width": 320, "minimum_height": 480}


def run_app(platform: Platform) -> None:
    """Show the app until its window is closed."""
    _configure_kivy()

    from quoth_mobile.ui.app import QuothApp

    QuothApp(platform).run()


def _configure_kivy() -> None:
    # Without these, Kivy takes over the command line and logging, and keeps files of its own in the user's home.
    os.environ.update(KIVY_NO_ARGS="1", KIVY_NO_CONFIG="1", KIVY_NO_FILELOG="1", KIVY_LOG_MODE="PYTHON")
    # Kivy logs the lack of xclip as critical, though all that is lost is pasting with the middle button.
    logging.getLogger("kivy").addFilter(lambda record: not record.getMessage().startswith("Cutbuffer"))

    from kivy.config import Config
    from kivy.utils import platform as system_name

    Config.set("kivy", "exit_on_escape", "0")
    Config.set("graphics", "multisamples", 0)  # Shapes and icons smooth their own edges, which takes less power.

    if system_name != "android":
        for option, value in _DESKTOP_WINDOW.items():
            Config.set("graphics", option, value)
        # The default inputs take a laptop's touchpad for a touch screen.
        Config.remove_section("input")
        Config.add_section("input")
        Config.set("input", "mouse", "mouse,disable_multitouch")
