"""The schema for Procrastinate's tables, which exist once a worker has started on Postgres.

They hold nothing that is not also due in the project's own tables, so they live in a schema of their own,
need no backup, and are made afresh when Procrastinate's definition of them changes.
"""

import hashlib
from datetime import timedelta

import sqlalchemy as sa

SCHEMA = "quartile_queue"
_INSTALL_LOCK = 0x71756174
WORKER_PREFIX = "quartile-worker-"
"""A worker names its connections with this and an id of its own."""


def install(connection: sa.Connection, definition: str) -> None:
    version = hashlib.sha256(definition.encode()).hexdigest()
    connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_INSTALL_LOCK)))
    if connection.scalar(sa.text(f"SELECT obj_description(to_regnamespace('{SCHEMA}'), 'pg_namespace')")) != version:
        connection.exec_driver_sql(
            f"DROP SCHEMA IF EXISTS {SCHEMA} CASCADE; CREATE SCHEMA {SCHEMA}; SET LOCAL search_path = {SCHEMA};"
            f"COMMENT ON SCHEMA {SCHEMA} IS '{version}'; {definition.replace('%', '%%')}"
        )


def is_installed(connection: sa.Connection) -> bool:
    return connection.dialect.name == "postgresql" and bool(
        connection.scalar(sa.text(f"SELECT to_regnamespace('{SCHEMA}') IS NOT NULL"))
    )


def live_workers(connection: sa.Connection, silence: timedelta) -> int:
    """Procrastinate cannot list its workers, but Postgres knows when each last sent it a heartbeat or anything else."""
    query = """
        SELECT count(DISTINCT application_name) FROM pg_stat_activity
        WHERE datname = current_database() AND starts_with(application_name, :prefix)
        AND state_change > now() - :silence
    """
    return int(connection.scalar(sa.text(query), {"prefix": WORKER_PREFIX, "silence": silence}))
