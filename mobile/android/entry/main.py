"""The script that python-for-android runs in the activity's process, to show the screens."""

from quoth_mobile.platforms.android import AndroidPlatform
from quoth_mobile.ui import run_app

run_app(AndroidPlatform())
