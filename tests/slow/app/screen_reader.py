"""Runs inside the app's process, and prints what the window shows for each line on stdin."""

import json
import sys
import threading


def install():
    """Start answering on a background thread, which closes the app when stdin ends.

    Call it before the app runs. Kivy must not be imported until the app has made its settings.
    """
    threading.Thread(target=_serve, daemon=True).start()


def _serve():
    while not hasattr(sys.modules.get("quoth_mobile.ui.app"), "QuothApp"):
        threading.Event().wait(0.05)
    from kivy.app import App
    from kivy.clock import Clock

    for line in sys.stdin:
        Clock.schedule_once(lambda _, line=line: _answer(App.get_running_app(), json.loads(line)), 0.02)
    Clock.schedule_once(lambda _: App.get_running_app().stop())


def _answer(app, request):
    """Put the request's "copy" text, if any, on the clipboard, and print the window's texts as one line of JSON."""
    from kivy.core.clipboard import Clipboard
    from kivy.core.window import Window

    if "copy" in request:
        Clipboard.copy(request["copy"])
    print(json.dumps(list(_visible_texts(app.root, Window.height))), flush=True)


def _visible_texts(widget, height):
    """Yield each visible text with its place, and whether it is drawn as markup. A sheet hides what is under it."""
    text = getattr(widget, "text", "") or getattr(widget, "hint_text", "")
    if text and widget.height >= getattr(widget, "minimum_height", 1):  # A field that is too low draws nothing.
        x, y = widget.to_window(*widget.center)
        yield text, round(x), round(height - y), getattr(widget, "markup", False)
    sheet = getattr(widget, "sheet", None)
    children = [sheet] if sheet else reversed(widget.children)
    for child in children:
        yield from _visible_texts(child, height)
