[app]
title = Quoth
package.name = app
package.domain = org.quoth
version.regex = __version__ = "(.*)"
version.filename = %(source.dir)s/quoth/_version.py

# stage.py fills this folder, and all of it goes in. An empty source.include_exts would let nothing in.
source.dir = staged

# The grpcio recipe does not build on newer Pythons, and hostpython3 must match python3.
requirements = python3==3.11.13,hostpython3==3.11.13,sqlite3,openssl,kivy,pyjnius,android,numpy,grpcio,protobuf==5.29.6,certifi
# This is needed only for its libonnxruntime.so, whose C API the edge package calls.
android.gradle_dependencies = com.microsoft.onnxruntime:onnxruntime-android:1.24.2

icon.filename = quoth_mobile/icon.png
presplash.filename = quoth_mobile/icon.png
android.presplash_color = #121419
orientation = portrait
fullscreen = 0

android.api = 36
android.minapi = 24
android.ndk = 28c
android.archs = arm64-v8a

android.permissions = INTERNET, RECORD_AUDIO, FOREGROUND_SERVICE, FOREGROUND_SERVICE_MICROPHONE, POST_NOTIFICATIONS, WAKE_LOCK
android.allow_backup = False

android.add_src = android/java
android.add_resources = android/res
android.entrypoint = org.quoth.app.QuothActivity
android.manifest.launch_mode = singleTask
android.manifest.intent_filters = android/intent_filters.xml
android.extra_manifest_application_arguments = android/application_attributes.txt

# The service is not sticky, because Android gives it the microphone only if it starts while the app is visible.
services = listener:listener.py:foreground:foregroundServiceType=microphone
android.service_class_name = org.quoth.app.ListeningService

p4a.branch = master
p4a.commit = v2026.05.09

[buildozer]
log_level = 2
