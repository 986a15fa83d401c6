"""The script that python-for-android runs in the foreground service's process, to listen."""

import contextlib

from quoth_mobile.listener import run_listener
from quoth_mobile.platforms.android import AndroidPlatform, ServiceNotification

with contextlib.closing(ServiceNotification()) as notification:
    run_listener(AndroidPlatform(), notification)
