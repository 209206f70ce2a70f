"""Questions about a subscriber that span several topics, and forgetting what was collected for them alone."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime

import sqlalchemy as sa

from storage.content import cursors, posts
from storage.content.accounts import accounts
from storage.content.annotations import mentions
from storage.database.schema import chunks
from storage.people.digests import cards, digests
from storage.people.interests import entity_weights, friends
from storage.people.ratings import ratings
from storage.people.ties import ties

_posts = posts.posts
_PUBLIC = _posts.c.owner_id.is_(None)
RECENT_POSTS = 20_000
DIGESTS_WITH_A_HINT = 3


def _count(connection: sa.Connection, table: sa.Table, subscriber_id: int) -> int:
    return connection.execute(sa.select(sa.func.count()).where(table.c.subscriber_id == subscriber_id)).scalar_one()


def cards_sent(connection: sa.Connection, subscriber_id: int) -> int:
    return _count(connection, cards, subscriber_id)


def posts_uploaded(connection: sa.Connection, subscriber_id: int) -> int:
    return connection.execute(sa.select(sa.func.count()).where(_posts.c.owner_id == subscriber_id)).scalar_one()


def is_new_to_rating(connection: sa.Connection, subscriber_id: int) -> bool:
    is_early = _count(connection, digests, subscriber_id) <= DIGESTS_WITH_A_HINT
    return is_early and not _count(connection, ratings, subscriber_id)


def rating_times(connection: sa.Connection, subscriber_id: int) -> dict[str, datetime]:
    query = sa.select(ratings.c.original_id, ratings.c.rated_at).filter_by(subscriber_id=subscriber_id)
    return dict(connection.execute(query).all())


def has_posts(connection: sa.Connection, subscriber_id: int, authors: Collection[str]) -> bool:
    theirs = _posts.c.author.in_(authors), _PUBLIC | (_posts.c.owner_id == subscriber_id)
    return connection.scalar(sa.select(_posts.c.id).where(*theirs).limit(1)) is not None


def own_handles(connection: sa.Connection) -> dict[int, list[str]]:
    """By subscriber."""
    query = sa.select(ties.c.subscriber_id, accounts.c.handle).join(accounts, accounts.c.key == ties.c.account)
    found = defaultdict(list)
    for subscriber_id, handle in connection.execute(query.where(ties.c.role == "own", accounts.c.handle != "")):
        found[subscriber_id].append(f"@{handle}")
    return dict(found)


def entity_names(connection: sa.Connection, subscriber_id: int) -> list[tuple[str, str]]:
    """Keys and names of their interests, weakest first."""
    query = sa.select(entity_weights.c.entity, entity_weights.c.name).filter_by(subscriber_id=subscriber_id)
    return [(key, name) for key, name in connection.execute(query.order_by(entity_weights.c.weight))]


def _recent() -> sa.Select[str]:
    return sa.select(_posts.c.id).where(_PUBLIC).order_by(_posts.c.created_at.desc()).limit(RECENT_POSTS)


def recent_entity_names(connection: sa.Connection) -> list[tuple[str, str]]:
    """Keys and names of the entities in recent public posts, rarest first."""
    query = sa.select(mentions.c.entity, sa.func.min(mentions.c.name)).where(mentions.c.post_id.in_(_recent()))
    return [(key, name) for key, name in connection.execute(query.group_by("entity").order_by(sa.func.count()))]


def known_posts(connection: sa.Connection, ids: Collection[str]) -> list[str]:
    """The originals of those that are stored, themselves or in a repost or quote."""
    shown = _posts.c.id.in_(ids) | _posts.c.original_id.in_(ids)
    originals = connection.scalars(sa.select(_posts.c.original_id).where(_PUBLIC, shown))
    quoted = connection.scalars(sa.select(_posts.c.quoted_id).where(_PUBLIC, _posts.c.quoted_id.in_(ids)))
    return sorted({*originals, *quoted})


def posts_containing(connection: sa.Connection, text: str, limit: int = 500) -> list[str]:
    """Ids of recent public posts with this text anywhere in them, their links included."""
    holding = sa.cast(_posts.c.body, sa.Text).icontains(text.replace("\0", ""), autoescape=True)
    return list(connection.scalars(sa.select(_posts.c.id).where(_posts.c.id.in_(_recent()), holding).limit(limit)))


def annotated_rows(connection: sa.Connection, original_ids: Iterable[str]) -> dict[str, str]:
    """For each post that has one, the id of a public row that holds its entities."""
    query = sa.select(_posts.c.original_id, _posts.c.id).where(_PUBLIC, _posts.c.annotated_at.is_not(None))
    parts = (connection.execute(query.where(_posts.c.original_id.in_(chunk))) for chunk in chunks(original_ids))
    return {original: row for part in parts for original, row in part}


def mark_textless(connection: sa.Connection, row_ids: Iterable[str]) -> None:
    for chunk in chunks(row_ids):
        connection.execute(
            _posts.update().where(_posts.c.id.in_(chunk), _posts.c.role == "rated").values(has_text=False)
        )


def _unreferenced() -> sa.ColumnElement[bool]:
    return ~sa.exists().where(cards.c.post_id == _posts.c.id) & ~sa.exists().where(ratings.c.post_id == _posts.c.id)


def disown(connection: sa.Connection, subscriber_id: int, key: str) -> None:
    """Take one of their own accounts off the profile, with its follows and what they uploaded from its archive."""
    theirs = ties.delete().filter_by(subscriber_id=subscriber_id)
    is_theirs_alone = key in accounts_for_them_alone(connection, subscriber_id)
    connection.execute(theirs.filter_by(role="own", account=key))
    source = key.partition(":")[0]
    left = set(connection.scalars(sa.select(ties.c.account).filter_by(subscriber_id=subscriber_id, role="own")))
    uploaded = _posts.delete().where(_posts.c.owner_id == subscriber_id, _unreferenced())
    connection.execute(uploaded.where(_posts.c.author == key))
    if not any(other.startswith(f"{source}:") for other in left):
        connection.execute(theirs.where(ties.c.role == "follows", ties.c.account.startswith(f"{source}:")))
    if not any(other.startswith(("x:", "archive:")) for other in left):
        connection.execute(uploaded.where(_posts.c.role == "liked"))
    # Without the tie, a later /delete could not find what was read from it.
    if is_theirs_alone and key not in accounts_for_them_alone(connection, subscriber_id):
        forget_accounts(connection, [key])


def accounts_for_them_alone(connection: sa.Connection, subscriber_id: int) -> set[str]:
    """The accounts and feeds on their profile that are on nobody else's."""
    found = set()
    for table in (ties, friends):
        elsewhere = [
            sa.exists().where(other.c.account == table.c.account, other.c.subscriber_id != subscriber_id)
            for other in (ties.alias(), friends.alias())
        ]
        query = sa.select(table.c.account).where(table.c.subscriber_id == subscriber_id, ~sa.or_(*elsewhere))
        found |= set(connection.scalars(query))
    return found


def copies_shown(connection: sa.Connection, subscriber_id: int) -> list[str]:
    return list(connection.scalars(sa.select(cards.c.post_id).filter_by(subscriber_id=subscriber_id)))


def forget_copies(connection: sa.Connection, row_ids: Iterable[str]) -> None:
    """Remove those of the cards' copies that nobody else was sent."""
    for chunk in chunks(row_ids):
        connection.execute(_posts.delete().where(_posts.c.id.in_(chunk), _posts.c.role == "shown", _unreferenced()))


def forget_accounts(connection: sa.Connection, keys: Collection[str]) -> None:
    """Remove the accounts and their posts, but for a post that another subscriber has been sent."""
    cursors.forget(connection, keys)
    for chunk in chunks(keys):
        connection.execute(_posts.delete().where(_PUBLIC, _posts.c.author.in_(chunk), _unreferenced()))
        is_an_author = sa.exists().where(_posts.c.author == accounts.c.key)
        connection.execute(accounts.delete().where(accounts.c.key.in_(chunk), ~is_an_author))
