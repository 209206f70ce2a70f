"""The operator's proxy. A loopback server stands in for a public one."""

import pytest

from bot.sources.http import guard
from bot.sources.http.client import Web
from bot.sources.source import SourceError
from tests.servers.proxy import Proxy


@pytest.fixture
def proxy(monkeypatch):
    for name in ("https_proxy", "http_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with Proxy() as server:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ops:secret@127.0.0.1:{server.port}")
        yield server


@pytest.fixture
def public(site, monkeypatch):
    monkeypatch.setattr(guard, "is_public", lambda address: address == "127.0.0.1")
    return site


def test_a_public_server_is_reached_through_the_proxy_unless_it_is_exempt(app, proxy, public, monkeypatch):
    assert Web(app).get(public.url).status == 404
    assert proxy.tunnels == [(public.host, "Basic b3BzOnNlY3JldA==")]
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert Web(app).get(public.url).status == 404
    assert (len(proxy.tunnels), public.connections) == (1, 2)


def test_the_proxy_opens_no_way_to_a_private_server(app, proxy, site):
    with pytest.raises(SourceError, match="not a public address"):
        Web(app).get(site.url)
    assert not proxy.tunnels


def test_a_proxy_that_cannot_be_used_is_not_gone_around(app, proxy, public, monkeypatch):
    proxy.status = 403
    with pytest.raises(SourceError, match="the proxy answered HTTP 403"):
        Web(app).get(public.url)
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://127.0.0.1:{proxy.port}")
    with pytest.raises(SourceError, match="only an HTTP proxy"):
        Web(app).get(public.url)
    assert not public.connections
