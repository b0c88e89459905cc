"""Exits with 0 if the server in this container is ready."""

import http.client
import os
import ssl
import sys

port = int(os.environ.get("ICFUSION_PORT") or 8000)
if os.environ.get("ICFUSION_TLS_CERT"):
    # The certificate names the host as clients know it, and nothing secret is sent.
    unchecked = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    unchecked.check_hostname, unchecked.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection("127.0.0.1", port, timeout=4, context=unchecked)
else:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=4)
connection.request("GET", "/health/ready")
sys.exit(connection.getresponse().status != 200)
