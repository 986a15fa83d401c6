"""The implementations of `platform_interface.Platform`, for Android and for a desktop."""
