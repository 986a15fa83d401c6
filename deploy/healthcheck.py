"""The image's health check: exit with 0 if the server on QUOTH_HTTP's port is ready."""

import contextlib
import os
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

port = int(os.environ["QUOTH_HTTP"].rpartition(":")[2])
# No certificate names the loopback address, and nothing secret is sent.
unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE

# Both, since a flag that turns TLS on cannot be seen from here.
for connection in (HTTPConnection("127.0.0.1", port), HTTPSConnection("127.0.0.1", port, context=unchecked)):
    with contextlib.suppress(OSError, HTTPException):
        connection.request("GET", "/readyz")
        response = connection.getresponse()
        print(response.read().decode().strip())
        sys.exit(response.status != 200)
sys.exit(f"nothing answers on port {port}")
