import gzip
import itertools
import shutil
import socket
import ssl
import subprocess
import time
from datetime import timedelta

import pytest

from bot.sources.http import client as module
from bot.sources.http.client import MAX_BYTES, Web
from bot.sources.http.guard import is_public
from tests.bot.sources.reading import fails
from tests.conftest import skip_without
from tests.servers.web import Reply, WebServer


@pytest.fixture
def site():
    with WebServer() as server:
        yield server


@pytest.fixture
def inside():
    """A private server that no setting names."""
    with WebServer() as server:
        server.pages["/"] = Reply(body="secret")
        yield server


@pytest.fixture
def web(make_app, site):
    return Web(make_app(**site.settings, quartile_contact="ops@example.org"))


def redirect(location, status=302):
    return Reply(status, headers={"Location": location})


@pytest.mark.parametrize(
    "address",
    """127.0.0.1 127.8.8.8 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 192.0.0.9
    224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fec0::1 ff0e::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1 2001:db8::1""".split(),  # noqa: SIM905
)
def test_ranges_that_are_not_public(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "172.32.0.1", "2606:2800::1", "64:ff9b::5db8:d822"])
def test_ranges_that_are_public(address):
    assert is_public(address)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST", "2130706433", "127.1", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_refused_before_any_connection(web, inside, host):
    with fails("refused", "not a public address"):
        web.get(f"http://{host}:{inside.port}/")
    assert inside.connections == 0


@pytest.mark.parametrize("trusted", [False, True])
def test_a_redirect_cannot_lead_to_a_private_address(web, site, inside, trusted):
    site.pages["/"] = redirect(inside.url)
    with fails("refused", "not a public address"):
        web.get(site.url, trusted=trusted)
    assert inside.connections == 0


def test_a_name_is_resolved_once_and_judged_by_its_address(make_app, inside, monkeypatch):
    asked, resolve = [], socket.getaddrinfo

    def dns(host, *arguments, **options):
        asked.append(host)
        return resolve("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", dns)
    web = Web(make_app(quartile_private_hosts=f"listed.test:{inside.port}"))
    with fails("refused", "news.test is not a public address"):
        web.get(f"http://news.test:{inside.port}/")
    assert inside.connections == 0
    assert web.get(f"http://listed.test:{inside.port}/").body == b"secret"
    assert asked == ["news.test", "listed.test", "127.0.0.1"]


def test_tls_checks_the_name_though_the_socket_is_opened_by_address(make_app, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        skip_without("openssl")
    request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=localhost -addext subjectAltName=DNS:localhost"
    subprocess.run(f"openssl {request} -keyout key -out cert".split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    with WebServer(tls=tls) as site:
        site.pages["/"] = Reply(body="over TLS")
        web = Web(make_app(quartile_private_hosts=f"localhost:{site.port} {site.host}"))
        assert [web.get(f"https://localhost:{site.port}/").body for _ in range(2)] == [b"over TLS"] * 2
        assert site.connections == 1
        with fails("unavailable", "certificate"):
            web.get(site.url)


def test_the_operators_connection_is_not_lent_to_subscribers(web, inside):
    assert web.get(inside.url, trusted=True).body == b"secret"
    with fails("refused"):
        web.get(inside.url)
    assert len(inside.requests) == 1


def test_redirects_are_followed_and_only_permanent_ones_remembered(web, site):
    site.pages |= {"/a": redirect("/b", 301), "/b": redirect("/c"), "/c": redirect("/d", 308), "/d": Reply(body="here")}
    answer = web.get(f"{site.url}/a")
    assert (answer.body, answer.url.path, answer.permanent_url) == (b"here", "/d", f"{site.url}/b")


@pytest.mark.parametrize("location", ["/", "file:///nothing.xml", "gopher://127.0.0.1/"])
def test_a_redirect_loop_or_another_scheme_is_refused(web, site, location):
    site.pages["/"] = redirect(location)
    with fails("refused"):
        web.get(site.url)


@pytest.mark.parametrize(
    "reply",
    [
        lambda _: Reply(body=iter([b"x"]), headers={"Content-Length": MAX_BYTES + 1}),
        lambda _: Reply(body=itertools.repeat(b"x" * 2**16)),
        lambda _: Reply(body=gzip.compress(bytes(2 * MAX_BYTES), 1), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["declared", "endless", "packed"],
)
def test_an_oversized_answer_is_refused(web, site, reply):
    site.pages["/"] = reply
    with fails("refused", "more than 8 MB"):
        web.get(site.url)


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"], ids=["head", "body"])
def test_a_dripping_server_meets_the_deadline(web, site, monkeypatch, opening):
    def drip():
        yield opening
        while True:
            time.sleep(0.01)
            yield b"x"

    monkeypatch.setattr(module, "DEADLINE_SECONDS", 0.2)
    site.pages["/"] = lambda _: Reply(None, drip())
    with fails("unavailable", "in time"):
        web.get(site.url)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(None, b""),
        Reply(None, b"\x00garbage\r\n\r\n"),
        Reply(None, b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ncut"),
        Reply(200, b"not gzip", {"Content-Encoding": "gzip"}),
        Reply(503),
    ],
)
def test_a_broken_answer_is_an_outage_that_keeps_the_url_secret(web, site, reply):
    site.pages["/s3cret"] = reply
    with fails("unavailable") as caught:
        web.get(f"{site.url}/s3cret?token=s3cret")
    assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "30"}, 30),
        ({"Retry-After": "Tue, 10 Mar 2026 12:02:00 GMT"}, 120),
        ({"RateLimit-Reset": "1773144060"}, 60),
        ({"X-RateLimit-Reset": "2026-03-10T12:03:00.000000Z"}, 180),
        ({"Retry-After": "9999999"}, 86400),
        ({"Retry-After": "soon"}, 300),
        ({}, 300),
    ],
)
def test_a_server_that_asks_for_a_pause_gets_it(web, site, clock, headers, seconds):
    site.pages["/"] = Reply(429, headers=headers)
    for _ in range(2):
        with fails("throttled") as caught:
            web.get(site.url)
        assert caught.value.retry_at == clock() + timedelta(seconds=seconds)
    assert len(site.requests) == 1
    site.pages["/"] = Reply(body="back")
    clock.advance(seconds=seconds)
    assert web.get(site.url).body == b"back"


def test_requests_say_who_asks_and_carry_no_cookies(web, site):
    site.pages["/"] = Reply(headers={"Set-Cookie": "reader=1"})
    web.get(site.url)
    web.get(site.url)
    headers = site.requests[-1].headers
    assert headers["User-Agent"].startswith("Quartile/") and "ops@example.org" in headers["User-Agent"]
    assert headers["Cookie"] is None
    assert site.connections == 1
