"""The leader's view of Procrastinate's tables, which exist once a worker has started on Postgres.

They hold nothing that is not also due in the project's own tables, so they live in a schema of their own,
need no backup, and are made afresh when Procrastinate's definition of them changes.
"""

import hashlib
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

SCHEMA = "quartile_queue"
_INSTALL_LOCK = 0x71756174
_ALIVE = f"SELECT id FROM {SCHEMA}.procrastinate_workers WHERE last_heartbeat > now() - :silence"


class Entry(NamedTuple):
    job: str
    key: str
    resting: bool = False
    """It has failed, and Procrastinate will try it again later."""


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
    return len(connection.execute(sa.text(_ALIVE), {"silence": silence}).all())


def entries(connection: sa.Connection, queue: str) -> list[Entry]:
    query = f"""
        SELECT args->>'job', args->>'key', coalesce(scheduled_at > now(), false)
        FROM {SCHEMA}.procrastinate_jobs WHERE queue_name = :queue
    """
    return [Entry(*row) for row in connection.execute(sa.text(query), {"queue": queue})]


def take_back(connection: sa.Connection, queue: str, silence: timedelta) -> list[Entry]:
    """Remove what failed for good, what a dead worker was doing, and what no worker is left to do."""
    # Procrastinate's triggers name their tables without a schema.
    connection.exec_driver_sql(f"SET LOCAL search_path = {SCHEMA}")
    query = f"""
        DELETE FROM {SCHEMA}.procrastinate_jobs WHERE queue_name = :queue AND CASE status
            WHEN 'todo' THEN NOT EXISTS ({_ALIVE})
            WHEN 'doing' THEN worker_id IS NULL OR worker_id NOT IN ({_ALIVE})
            ELSE true END
        RETURNING args->>'job', args->>'key'
    """
    return [Entry(*row) for row in connection.execute(sa.text(query), {"queue": queue, "silence": silence})]
