"""The events are raised as Python's sockets raise them, with no socket, so nothing is sent even if the guard fails."""

import socket
import sys

import pytest

from tests import network_guard


@pytest.fixture
def attempts(monkeypatch):
    monkeypatch.setattr(network_guard, "attempts", seen := [])
    return seen


@pytest.mark.parametrize(
    "event",
    [
        ("socket.connect", None, ("192.0.2.1", 443)),
        ("socket.connect", None, ("2001:db8::1", 443, 0, 0)),
        ("socket.sendto", None, ("192.0.2.1", 53)),
        ("socket.getaddrinfo", b"example.invalid", 443, 0, 0, 0),
    ],
)
def test_other_hosts_are_refused_and_listed(attempts, event):
    with pytest.raises(PermissionError, match="only loopback"):
        sys.audit(*event)
    assert len(attempts) == 1


def test_a_real_connection_passes_through_the_guard(attempts, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.create_connection(listener.getsockname()).close()
        assert not attempts
        monkeypatch.setattr(network_guard, "_address", lambda host: None)
        with socket.socket() as client, pytest.raises(PermissionError):
            client.connect(listener.getsockname())
    assert attempts == ["127.0.0.1"]


def test_a_test_fails_even_if_the_refusal_is_swallowed(pytester):
    pytester.makepyfile("""
        import contextlib, sys
        from tests.conftest import only_loopback

        def test_careless():
            with contextlib.suppress(OSError):
                sys.audit("socket.connect", None, ("192.0.2.1", 443))
    """)
    result = pytester.runpytest_inprocess("-p", "no:hypothesispytest")
    result.assert_outcomes(passed=1, errors=1)
    assert "192.0.2.1" in result.stdout.str()
