"""What python-for-android runs in the foreground service's process."""

import contextlib

from quoth_mobile.android import AndroidHost, ServiceNotification
from quoth_mobile.listener import listen

with contextlib.closing(ServiceNotification()) as notification:
    listen(AndroidHost(), notification)
