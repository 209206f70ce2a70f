"""Connections that end by a deadline and, for addresses that others chose, reach public hosts only.

The name is resolved once, each address is checked, and the socket is opened to a checked address. So neither a
redirect nor a DNS answer that changes can lead to a private one.
"""

import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpcore
import httpx

from bot.sources.http.proxy import proxy_for, tunnel
from bot.sources.source import SourceError
from bot.sources.work_limits import seconds_left

IDLE_CONNECTIONS = 64
KEEP_ALIVE_SECONDS = 30

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Older Pythons count these as global. The last is a cloud host's own service address.
_NOT_PUBLIC = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20", "168.63.129.16/32")))

_deadline: ContextVar[float] = ContextVar("deadline")


class UnknownHost(SourceError):
    """A typing error when someone has just named the host, and an outage otherwise."""

    def __init__(self, host: str) -> None:
        super().__init__("unavailable", f"No server is called {host}.")


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.ipv4_mapped or ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip not in _GLOBAL_UNICAST:
            return False
    return ip.is_global and not ip.is_multicast and not any(ip in network for network in _NOT_PUBLIC)


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Bounds all of a request: a time-out per read would let a server drip bytes for ever."""
    token = _deadline.set(time.monotonic() + seconds)
    try:
        yield
    finally:
        _deadline.reset(token)


def _remaining(timeout: float | None) -> float:
    left = min(_deadline.get() - time.monotonic(), seconds_left())
    if left <= 0:
        raise httpcore.ReadTimeout("The deadline has passed.")
    return min(left, timeout or left)


class _Stream(httpcore.NetworkStream):
    def __init__(self, inner: httpcore.NetworkStream) -> None:
        self._inner = inner

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, _remaining(timeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._inner.write(buffer, _remaining(timeout))

    def close(self) -> None:
        self._inner.close()

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore.NetworkStream:
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, _remaining(timeout)))

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)


class _Network(httpcore.NetworkBackend):
    def __init__(self, tls: ssl.SSLContext, may_be_private: Callable[[str, int], bool]) -> None:
        self._tls, self._may_be_private = tls, may_be_private

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.NetworkStream:
        *others, last = addresses = _addresses(host, port)
        if not self._may_be_private(host, port) and not all(map(is_public, addresses)):
            raise SourceError("refused", f"{host} is not a public address.")

        def directly(address: str, port: int) -> httpcore.NetworkStream:
            return _Stream(httpcore.SyncBackend().connect_tcp(address, port, _remaining(timeout)))

        def connect(address: str) -> httpcore.NetworkStream:
            proxy = proxy_for(host) if is_public(address) else None
            return tunnel(proxy, self._tls, directly, address, port) if proxy else directly(address, port)

        for address in others:
            try:
                return connect(address)
            except (httpcore.ConnectError, httpcore.ConnectTimeout):
                continue
        return connect(last)


def _addresses(host: str, port: int) -> list[str]:
    try:
        return list(
            dict.fromkeys(str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        )
    except (OSError, UnicodeError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno != socket.EAI_NONAME:
            raise httpcore.ConnectError(error) from error
        raise UnknownHost(host) from None


class GuardedTransport(httpx.HTTPTransport):
    # httpx has no argument for the network layer, so the pool that its constructor would make is made here.
    def __init__(self, tls: ssl.SSLContext, may_be_private: Callable[[str, int], bool]) -> None:
        self._pool = httpcore.ConnectionPool(
            ssl_context=tls,
            # Each unit has only so many threads. A bound here would let slow servers take everyone's connections.
            max_connections=None,
            max_keepalive_connections=IDLE_CONNECTIONS,
            keepalive_expiry=KEEP_ALIVE_SECONDS,
            network_backend=_Network(tls, may_be_private),
        )
