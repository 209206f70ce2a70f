"""Tunnels through the operator's proxy to an address that has been checked, so that the proxy resolves no name."""

import base64
import ssl
from collections.abc import Callable
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx

_PORTS = {"http": 80, "https": 443}


def proxy_for(host: str) -> httpx.URL | None:
    named = getproxies()
    address = named.get("https") or named.get("all") or named.get("http")
    if not address or proxy_bypass(host):
        return None
    return httpx.URL(address if "://" in address else f"http://{address}")


def tunnel(
    proxy: httpx.URL,
    tls: ssl.SSLContext,
    connect: Callable[[str, int], httpcore.NetworkStream],
    address: str,
    port: int,
) -> httpcore.NetworkStream:
    """Never falls back on a direct connection, which would show the server where the bot runs."""
    if proxy.scheme not in _PORTS:
        raise httpcore.ConnectError(f"the proxy is {proxy.scheme}, and only an HTTP proxy can be used")
    target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
    headers = {"Host": target}
    if proxy.userinfo:
        login = base64.b64encode(f"{proxy.username}:{proxy.password}".encode()).decode()
        headers["Proxy-Authorization"] = f"Basic {login}"
    url = httpcore.URL(scheme=proxy.scheme, host=proxy.raw_host, port=proxy.port or _PORTS[proxy.scheme], target=target)
    stream = connect(proxy.host, url.origin.port)
    connection = httpcore.HTTP11Connection(
        url.origin, stream.start_tls(tls, proxy.host) if proxy.scheme == "https" else stream
    )
    answer = connection.handle_request(httpcore.Request("CONNECT", url, headers=list(headers.items())))
    if not httpx.codes.is_success(answer.status):
        connection.close()
        raise httpcore.ConnectError(f"the proxy answered HTTP {answer.status}")
    tunnelled: httpcore.NetworkStream = answer.extensions["network_stream"]
    return tunnelled
