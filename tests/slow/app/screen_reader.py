"""Runs inside the app's process. For each line on stdin it prints what the window shows; at the end it closes it."""

import json
import sys
import threading


def install():
    """Before the app runs. Kivy must not be imported until the app has made its settings."""
    threading.Thread(target=_serve, daemon=True).start()


def _serve():
    while not (module := sys.modules.get("quoth_mobile.ui.app")) or not hasattr(module, "QuothApp"):
        threading.Event().wait(0.05)
    from kivy.app import App
    from kivy.clock import Clock

    for line in sys.stdin:
        Clock.schedule_once(lambda _, line=line: _answer(App.get_running_app(), json.loads(line)), 0.02)
    Clock.schedule_once(lambda _: App.get_running_app().stop())


def _answer(app, request):
    from kivy.core.clipboard import Clipboard
    from kivy.core.window import Window

    if "copy" in request:
        Clipboard.copy(request["copy"])
    print(json.dumps(list(_shown(app.root, Window.height))), flush=True)


def _shown(widget, height):
    """Each text with its place, and whether it is drawn as markup. A sheet hides what is under it."""
    text = getattr(widget, "text", "") or getattr(widget, "hint_text", "")
    if text and widget.height >= getattr(widget, "minimum_height", 1):  # A field that is too low draws nothing.
        x, y = widget.to_window(*widget.center)
        yield text, round(x), round(height - y), getattr(widget, "markup", False)
    sheet = getattr(widget, "sheet", None)
    for child in [sheet] if sheet else reversed(widget.children):
        yield from _shown(child, height)
