"""Ten days of digests and ratings through the real bot and the loopback Telegram server, with a change of taste.

Each simulated subscriber follows the same accounts of the congress history and tells the bot nothing else. They
press ❤️ on cards about their subject and 👎 on the rest; after five days the subject changes. A post's subject is
told by a word list that the bot never sees. A control subscriber rates nothing.
"""

import re
from collections import Counter
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import typer

from benchmarks.entity_sets import CONGRESS, KNOWLEDGE, print_table
from benchmarks.support.x_cost_replay import Clock
from bot.channels.registry import channels
from bot.runtime.app import RuntimeApp
from bot.runtime.inline import poll, settle
from bot.schedule import next_digest_at
from bot.settings import Settings
from bot.sources.files.post_file import read_posts
from bot.wiring import open_app
from engine.posts import Account
from storage.people import digests, subscribers, ties
from tests.servers.telegram import Telegram

DAYS = 10
FOLLOWED = 60
SUBJECTS = [
    re.compile(words, re.IGNORECASE)
    for words in (
        r"supreme court|scotus|barrett|ginsburg|\bjudge|\brbg\b|nominee",
        r"\bvot(e|ing|ers?)\b|ballot|\bpolls?\b",
        r"covid|coronavirus|pandemic|\bmasks?\b|vaccine",
        r"health ?care|\baca\b|pre-?existing|medicare|insurance|affordable care",
        r"small business|\bjobs?\b|econom|unemploy|\bppp\b|stimulus",
        r"\btax(es|payers?)?\b|\birs\b",
    )
]


def join(app: RuntimeApp, chat: Any, followed: list[Account]) -> int:
    with app.db.begin() as connection:
        subscriber = subscribers.add(connection, chat.address, app.now(), status="active")
        ties.add(connection, subscriber.id, "chosen", followed)
        first = next_digest_at(subscriber, app.now())
        subscribers.change(connection, subscriber.id, next_digest_at=first, next_rebuild_at=app.now())
    return subscriber.id


def read_digest(app: RuntimeApp, chat: Any, subscriber_id: int, subject: re.Pattern[str], rates: bool) -> float:
    """The share of today's cards that are on the subject."""
    with app.db.connect() as connection:
        on_subject = [
            bool(subject.search(card.item.post.content)) for card in digests.latest_cards(connection, subscriber_id)
        ]
    messages = [one for one in chat.messages if one.buttons and "👎" in one.buttons[0][0]["text"]]
    if rates:
        for message, liked in zip(messages[-len(on_subject) :], on_subject, strict=True):
            chat.press(message, "❤" if liked else "👎")
    return fmean(on_subject) if on_subject else 0


def main(knowledge: Path = KNOWLEDGE) -> None:
    history = list(read_posts(CONGRESS))
    followed = [account for account, _ in Counter(post.author for post in history).most_common(FOLLOWED)]
    clock = Clock(history[0].created_at + timedelta(days=1))
    tastes = list(zip(SUBJECTS, [*SUBJECTS[1:], SUBJECTS[0]], strict=True))
    rows: list[list[str | float]] = []
    with TemporaryDirectory() as home, Telegram(flood=False) as telegram:
        off = dict.fromkeys(("database_url", "quartile_feeds", "quartile_wikis"), "")
        given = {"quartile_home": home, "quartile_posts": CONGRESS, "quartile_knowledge": knowledge}
        with open_app(Settings.load(**telegram.settings, **off, **given), clock) as app:
            control, *readers = [
                (chat, join(app, chat, followed)) for chat in map(telegram.chat, range(1, len(tastes) + 2))
            ]
            for day in range(DAYS):
                clock.time += timedelta(days=1)
                settle(app)
                subjects = [taste[2 * day >= DAYS] for taste in tastes]
                rated = [read_digest(app, *one, subject, True) for one, subject in zip(readers, subjects, strict=True)]
                unrated = [read_digest(app, *control, subject, False) for subject in subjects]
                rows.append([str(day + 1), fmean(rated), fmean(unrated)])
                poll(app, channels(app)["telegram"])
                telegram.updates.clear()
                settle(app)
    print_table(["Day", "On the subject, with ratings", "Without"], rows)


if __name__ == "__main__":
    typer.run(main)
