"""Ranks a subscriber's friends from stored posts, so that the collector knows whom to read."""

from bot.app import App
from bot.windows import LIKES, OWN_POSTS
from storage.content import posts
from storage.people import interests, readers, subscribers, ties


def update_friends(app: App, subscriber_id: int) -> None:
    from engine.interests.friends import Ties, rank_friends

    now = app.now()
    with app.db.connect() as connection:
        reader = readers.load(connection, subscriber_id, ties.of(connection, subscriber_id), OWN_POSTS, LIKES, None)
        contacts = Ties(reader, now)
        last_posted = posts.last_post_times(connection, {*contacts.rows, *reader.follows, *reader.chosen})
    friends = rank_friends(reader, now, last_posted=last_posted.get, ties=contacts)
    with app.db.begin() as connection:
        if subscribers.lock(connection, subscriber_id):
            interests.save_friends(connection, subscriber_id, {friend.key: friend.rank for friend in friends})
