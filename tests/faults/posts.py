"""Invented posts without end: each reader reposts five of the authors, who each write a few posts a day."""

import json
import random
from datetime import timedelta

NAMES = ["NASA", "Jupiter", "Istanbul", "Arsenal", "Mozart", "Toyota", "Brazil", "Netflix", "Oxford", "Serena Williams"]
WORDS = """anchor basket candle dollar engine forest garden harbour island jacket kettle ladder market needle orange
quarry river saddle tunnel umbrella valley window yellow bridge castle desert feather glacier hammer lantern meadow
""".split()  # noqa: SIM905
AUTHORS = 30


def sentence(chance, words=7):
    name = chance.choice(NAMES)
    return f"News from {name} about the {' '.join(chance.sample(WORDS * (words // len(WORDS) + 1), words))}"


def write_posts(path, now, readers, days_ahead):
    """Each post's text ends with its own mark, such as `(no17)`."""
    chance, posts = random.Random(0), []

    def post(author, at, **fields):
        text = f"{sentence(chance)} (no{len(posts)})"
        posts.append({"id": str(len(posts)), "author": author, "created_at": at.isoformat(), "text": text, **fields})
        return posts[-1]

    for reader in range(readers):
        for author in chance.sample(range(AUTHORS), 5):
            original = post(f"author{author}", now - timedelta(days=5))
            shared = {"repost_of": {"id": original["id"], "author": original["author"]}, "text": original["text"]}
            post(f"reader{reader}", now - timedelta(days=4), **shared)
    for hour in range(-48, 24 * days_ahead, 6):
        for author in range(AUTHORS):
            post(f"author{author}", now + timedelta(hours=hour, minutes=-author))
    path.write_text("".join(json.dumps(each) + "\n" for each in posts))
    return str(path)
