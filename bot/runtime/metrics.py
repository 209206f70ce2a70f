"""What is counted as it happens. What the database knows is read at each scrape, in `monitor`."""

from prometheus_client import Counter, Gauge, Histogram

_SECONDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900, 3600)

LEADER = Gauge("quartile_leader", "1 in the process that polls, sends and schedules")
UPDATES = Counter("quartile_updates", "Updates taken from the inbox", ["outcome"])
ANSWER_SECONDS = Histogram("quartile_answer_seconds", "From storing an update to handling it", buckets=_SECONDS)
SENDS = Counter("quartile_sends", "Tries to send a message", ["channel", "outcome"])
LATENESS = Histogram(
    "quartile_send_lateness_seconds", "From queueing a message to sending it", ["channel", "kind"], buckets=_SECONDS
)
UNIT_SECONDS = Histogram("quartile_job_seconds", "Units of work run here", ["job", "outcome"], buckets=_SECONDS)
