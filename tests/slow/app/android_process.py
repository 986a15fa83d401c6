"""One of the app's two processes: what Android does before and beside the entry point that it runs."""

import runpy
import sys
import threading
import time

from jnius import autoclass

from slow.app import screen_reader

Phone, Intent = autoclass("phone.Phone"), autoclass("android.content.Intent")
autoclass("phone.Keys").install()


def on_each(name, action):
    def watch():
        while True:
            if found := Phone.uri(name):
                action(found)
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()


java_class, entry_point = sys.argv[1:]
component = autoclass(java_class)()
if entry_point.endswith("main.py"):
    component.onCreate(None)
    on_each("link", lambda link: component.onNewIntent(Intent().setData(link)))
    screen_reader.install()
else:
    component.onStartCommand(Intent(), 0, 1)
    on_each("swipe", lambda _: component.onTaskRemoved(Intent()))
    on_each("tap", lambda label: component.onStartCommand(Phone.buttons.get(label.toString()), 0, 2))
runpy.run_path(f"{entry_point}c", run_name="__main__")
