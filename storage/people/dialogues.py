"""The question that each subscriber has yet to answer, and which message they wrote last."""

import zlib
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa
from msgspec import Struct

from storage.database.schema import Json, Text, Time, metadata, subscriber_column, upsert


class Choice(NamedTuple):
    label: str
    action: str
    """What picking it does: an action's name, then a space and its argument."""


class Question(Struct, frozen=True, omit_defaults=True):
    token: str
    """Tells this question's buttons from an earlier one's."""
    typed: str = ""
    """The command that takes a typed answer as its argument."""
    choices: tuple[Choice, ...] = ()


dialogues = sa.Table(
    "dialogues",
    metadata,
    subscriber_column(primary_key=True),
    sa.Column("question", Json(Question), nullable=False),
    sa.Column("expires_at", Time, nullable=False),
)

last_messages = sa.Table(
    "last_messages",
    metadata,
    subscriber_column(primary_key=True),
    sa.Column("message_id", Text, nullable=False),
    sa.Column("checksum", sa.BigInteger, nullable=False),
)


def ask(connection: sa.Connection, subscriber_id: int, question: Question, expires_at: datetime) -> None:
    upsert(connection, dialogues, [{"subscriber_id": subscriber_id, "question": question, "expires_at": expires_at}])


def pending(connection: sa.Connection, subscriber_id: int, now: datetime) -> Question | None:
    query = sa.select(dialogues.c.question).filter_by(subscriber_id=subscriber_id).where(dialogues.c.expires_at > now)
    question: Question | None = connection.scalar(query)
    return question


def close(connection: sa.Connection, subscriber_id: int) -> None:
    connection.execute(dialogues.delete().filter_by(subscriber_id=subscriber_id))


def note_message(connection: sa.Connection, subscriber_id: int, message_id: str, text: str) -> None:
    row = {"subscriber_id": subscriber_id, "message_id": message_id, "checksum": zlib.crc32(text.encode())}
    upsert(connection, last_messages, [row])


def changes_last_message(connection: sa.Connection, subscriber_id: int, message_id: str, text: str) -> bool:
    query = sa.select(last_messages.c.checksum).filter_by(subscriber_id=subscriber_id, message_id=message_id)
    return connection.scalar(query) not in (None, zlib.crc32(text.encode()))
