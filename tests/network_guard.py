"""Stops Python's sockets from reaching, or looking up, anything beyond loopback.

An audit hook and not pytest-socket, which lets name look-ups through, and whose error the bot's jobs would log and
carry on from. Attempts are listed here, and conftest.py fails the test that made one.
"""

import ipaddress
import socket
import sys

attempts = []


def _address(host):
    try:
        return ipaddress.ip_address(socket.inet_aton(host) if ":" not in host else host)
    except (OSError, ValueError):
        return None


def _check(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        host, connects = arguments[1][0], True
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host, connects = arguments[0], False
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    if not host or host.lower() == "localhost":
        return
    # Reading a numeric address asks no server.
    if (address := _address(host)) and (address.is_loopback or not connects):
        return
    attempts.append(host)
    raise PermissionError(f"Tests reach only loopback, not {host}.")


def install():
    sys.addaudithook(_check)
