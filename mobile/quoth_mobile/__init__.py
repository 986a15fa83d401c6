"""The Quoth app, for Android and the desktop.

The screens in `ui` call `controller.AppController`, which does everything but listen. `listener` runs the voice
pipeline, in a second process on Android, and talks to the controller through `listener_channel`. Whatever differs
between Android and a desktop is in `platforms`, behind `platform_interface`.
"""
