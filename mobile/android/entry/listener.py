"""What python-for-android runs in the foreground service's process. The service ends when this does."""

from quoth_mobile.android import AndroidHost, ServiceNotification
from quoth_mobile.listener import listen

listen(AndroidHost(), ServiceNotification())
