"""Serves /health and /metrics."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import sqlalchemy as sa
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from bot import alerts
from bot.runtime.app import RuntimeApp
from bot.runtime.loop import log
from engine.errors import InputError
from storage.messaging import inbox, outbox
from storage.people import due, failures

STUCK_SECONDS = 120
# With the pauses between tries, about a minute of failures.
FAILURES = 10


def ailing_loops(app: RuntimeApp) -> dict[str, str]:
    loops = list(app.watched_loops)
    stuck = {loop.name: f"{loop.name} is stuck" for loop in loops if loop.busy_seconds() > STUCK_SECONDS}
    return stuck | {loop.name: f"{loop.name} keeps failing" for loop in loops if loop.failures >= FAILURES}


def problems(app: RuntimeApp) -> list[str]:
    found = list(ailing_loops(app).values())
    try:
        with app.db.connect() as connection:
            found += alerts.standing(app, connection).values()
    except sa.exc.SQLAlchemyError:
        found.append("the database does not answer")
    return sorted(found)


class _Backlog(Collector):
    def __init__(self, app: RuntimeApp) -> None:
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now = self._app.now()
        with self._app.db.connect() as connection:
            updates, queued = inbox.size(connection), outbox.backlog(connection)
            first_due = due.first_digest_at(connection)
            standing, failing_for = alerts.standing(self._app, connection), failures.counts(connection)
        yield GaugeMetricFamily("quartile_inbox_updates", "Updates not yet handled", updates)
        overdue = max((now - (first_due or now)).total_seconds(), 0)
        yield GaugeMetricFamily("quartile_digest_lateness_seconds", "Age of the oldest digest due, not made", overdue)
        sizes = GaugeMetricFamily("quartile_outbox_messages", "Messages not yet sent", labels=["channel"])
        ages = GaugeMetricFamily("quartile_outbox_age_seconds", "Age of the oldest of them", labels=["channel"])
        for channel in self._app.channel_kinds:
            count, oldest = queued.get(channel, (0, now))
            sizes.add_metric([channel], count)
            ages.add_metric([channel], (now - oldest).total_seconds())
        yield GaugeMetricFamily("quartile_failures", "Failures that stand, as /health lists them", len(standing))
        people = GaugeMetricFamily("quartile_failing_subscribers", "Those whose last try failed", labels=["job"])
        for job, count in failing_for.items():
            people.add_metric([job], count)
        yield from (sizes, ages, people)


@contextmanager
def serving(app: RuntimeApp) -> Iterator[None]:
    if not (server := _listen(app)):
        yield
        return
    Thread(target=server.serve_forever, args=(0.25,), name="monitor", daemon=True).start()
    log.info("monitor_ready", address=f"http://{server.server_address[0]!s}:{server.server_port}")
    with server:
        try:
            yield
        finally:
            server.shutdown()


def _listen(app: RuntimeApp) -> ThreadingHTTPServer | None:
    if not (address := app.settings.quartile_monitor):
        return None
    host, _, port = address.removeprefix("http://").rstrip("/").rpartition(":")
    if not (port.isdecimal() and int(port) < 2**16):
        raise InputError("QUARTILE_MONITOR should look like 127.0.0.1:9464, or be empty.")
    backlog = CollectorRegistry()
    backlog.register(_Backlog(app))

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            status, kind, body = HTTPStatus.NOT_FOUND, "text/plain", b"Try /health or /metrics.\n"
            if (path := self.path.partition("?")[0]) == "/health":
                found = problems(app)
                status, kind = HTTPStatus.SERVICE_UNAVAILABLE if found else HTTPStatus.OK, "application/json"
                body = json.dumps({"healthy": not found, "problems": found}).encode()
            elif path == "/metrics":
                status, kind, body = HTTPStatus.OK, CONTENT_TYPE_LATEST, generate_latest()
                with suppress(sa.exc.SQLAlchemyError):
                    body += generate_latest(backlog)
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object, **__: object) -> None:
            pass

    try:
        return ThreadingHTTPServer((host or "127.0.0.1", int(port)), Handler)
    except OSError as error:
        # A standby or worker on the same machine finds the default port taken, which should not stop it.
        log.warning("monitor_not_started", address=address, cause=error.strerror, remedy="set QUARTILE_MONITOR")
        return None
