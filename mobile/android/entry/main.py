"""What python-for-android runs in the activity's process."""

from quoth_mobile.android import AndroidHost
from quoth_mobile.ui import run

run(AndroidHost())
