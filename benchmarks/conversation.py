"""Processor time to answer each command and draw each picture, for a new profile and for one at every limit.

python -m benchmarks.conversation
"""

import io
import statistics
import time
from collections.abc import Callable
from functools import partial

from rich.console import Console

from bot.channels.terminal import CHAT
from bot.cli.demo.command import quieten_logs
from bot.cli.demo.play import SUBSCRIBE, Demo, open_demo
from bot.conversation import limits
from bot.conversation.i18n import Words
from bot.conversation.router import handle
from bot.messages import Incoming, Said
from engine.annotations import Annotation, Mention
from engine.posts import Account, Post
from engine.readers import Preference
from engine.reasons import Evidence, Interest
from storage.content import annotations, posts
from storage.people import interests, preferences, ratings, subscribers, ties

REPEATS = 15
INTERESTS = RATINGS = 3000
MESSAGES = ["/help", "/time 8:30 istanbul", "/settings", "/now", "1 3", "/why 1", "/interests", "/mute jazz"]
MESSAGES += ["/friends", "/unfollow nobody", "/stats"]


def milliseconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return 1000 * (time.process_time() - began)


def median(work: Callable[[], object]) -> float:
    return statistics.median(milliseconds(work) for _ in range(REPEATS))


def answer(demo: Demo, text: str) -> None:
    """Rolled back, so that each repeat meets the same profile."""
    with demo.app.db.connect() as connection:
        handle(demo.app, connection, Incoming(CHAT, Said(text), demo.app.now()))


def fill_to_the_limits(demo: Demo) -> None:
    now = demo.app.now()
    accounts = [Account(f"file:friend{number}", f"friend{number}") for number in range(limits.FOLLOWS)]
    rated = [Post(f"file:old{number}", accounts[number % len(accounts)], now, "Name") for number in range(RATINGS)]
    named = {post.id: Annotation("en", (Mention(0, 4, "Person", post.id, post.id),)) for post in rated}
    evidence = (Evidence("own_posts", 2), *(Evidence("friend", 1, account.key) for account in accounts[:4]))
    with demo.app.db.begin() as connection:
        [subscriber] = subscribers.everyone(connection)
        ties.add(connection, subscriber.id, "chosen", accounts)
        for number in range(limits.PREFERENCES - 1):
            phrase = f"phrase {number}"
            preferences.put(connection, subscriber.id, Preference("phrase", phrase, phrase, "muted", now))
        posts.save(connection, rated, now)
        annotations.save(connection, named, "benchmark", "", now)
        for post in rated:
            ratings.put(connection, subscriber.id, post.id, post.id, 2, now)
        weights = [Interest(f"Name {n}", f"Name {n}", "Person", 1 / (n + 1), evidence) for n in range(INTERESTS)]
        interests.save_entities(connection, subscriber.id, weights)


def draw_graph(count: int) -> None:
    from bot.conversation.rendering.pictures import Node, interest_graph

    nodes = [Node(f"Name number {n}", "Person", 1 / (n + 1), {f"@f{n % 9}": 0.1, "You": 0.1}) for n in range(count)]
    interest_graph(Words(), nodes, count)


def main() -> None:
    quieten_logs()
    with open_demo(Console(file=io.StringIO())) as demo:
        demo.say(SUBSCRIBE)
        demo.say("2 2")
        small = [median(partial(answer, demo, text)) for text in MESSAGES]
        fill_to_the_limits(demo)
        large = [median(partial(answer, demo, text)) for text in MESSAGES]
    print("| Message | New profile, ms | At the limits, ms |\n|---|---|---|")
    for text, new, full in zip(MESSAGES, small, large, strict=True):
        print(f"| `{text}` | {new:.1f} | {full:.1f} |")
    print(f"\nA process's first picture, loading matplotlib: {milliseconds(partial(draw_graph, 100)):.0f} ms")
    for count in (3, INTERESTS):
        print(f"The graph of {count:,} interests: {median(partial(draw_graph, count)):.0f} ms")


if __name__ == "__main__":
    main()
