"""A package, so that its tests share one Chromium and close it before any asynchronous test runs."""
