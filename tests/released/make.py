"""Writes the files in ce460d9/. It runs on that commit's code, not on today's: see README.md."""

import gzip
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from procrastinate.schema import SchemaManager

from bot import alerts
from bot.app import open_app
from bot.demo.play import SAMPLES, START
from bot.jobs.registry import JOBS
from bot.runtime.answering import handle_inbox
from bot.runtime.queue import Unit, WorkerQueue
from bot.settings import Settings
from engine.knowledge.base import KnowledgeBase
from engine.knowledge.tables import import_tables
from storage import queue
from tests.bot.conversation.conftest import Bot
from tests.bot.conversation.test_data import archive_of
from tests.conftest import Clock, postgres_database
from tests.servers.bluesky import BlueskyServer
from tests.servers.feeds import FeedServer
from tests.servers.mastodon import MastodonServer
from tests.servers.telegram import Telegram
from tests.servers.x import X

OUT = Path(__file__).resolve().parent / "ce460d9"
CHATTER = ("Lunch was late", "The bus never came", "Rain all afternoon", "My keys have vanished", "More tea")


def quartile(*arguments, **environment):
    command = [Path(sys.executable).with_name("quartile"), *arguments]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout


def write_knowledge(folder):
    import_tables(SAMPLES / "knowledge", folder)
    quartile("knowledge", "add", "Quill Labs", "--type", "Organization", "--alias", "QL", "--knowledge", folder)
    with tarfile.open(OUT / "knowledge.tar.gz", "w:gz") as archive:
        for path in sorted(folder.glob("[!.]*")):
            archive.add(path, path.name)
    base, lines = KnowledgeBase.open(folder), []
    for alias in map(base.alias, sorted([*base._aliases, *base.own_aliases])):
        for meaning in alias.candidates:
            key = meaning.entity.key
            facts = [meaning.entity.type, meaning.entity.popularity, base.title(key, "tr"), base.description(key)]
            row = [alias.key, key, meaning.count, *facts, sorted(base.categories(key)), sorted(base.related(key, 99))]
            lines.append(json.dumps(row, ensure_ascii=False) + "\n")
    (OUT / "meanings.jsonl").write_text("".join(lines))


def read_x_until_its_text_is_purged(bot, x):
    for days, text in enumerate(("NASA is back at it", "Looking at Saturn tonight"), 5):
        old = bot.clock() - timedelta(days=days)
        x.post("reader", text, old)
        x.post("reader", at=old, repost=x.post("writer", f"Day {days} of following NASA", old))
    for text in (*CHATTER, "NASA has new pictures of Saturn", "NASA is off to Jupiter"):
        x.post("writer", text, bot.clock() - timedelta(hours=1))
    reader = bot.person(1)
    for card, label in zip(reader.say("/subscribe https://x.com/reader").cards, ("❤", "👎"), strict=False):
        reader.press(card, label)
    reader.wait(days=5)
    return reader


def tune(reader):
    cards = reader.join().cards or reader.say("/now").cards
    for card, label in zip(cards, ("👍", "😐"), strict=False):
        reader.press(card, label)
    reader.upload("tweets.js", archive_of("Saturn has the best rings", "Quill Labs makes my favourite pen"))
    likes = [{"like": {"tweetId": "900", "fullText": "Hubble looked at Mars again"}}]
    reader.upload("like.js", f"window.YTD.like.part0 = {json.dumps(likes)}".encode())
    for text in (
        "/like jazz, Quill Labs",
        "/less Bitcoin",
        "/mute spoilers, seçim, @sample_coin",
        "/time 7:45 Oslo",
        "/settings size 4",
        "/settings days mon-sat",
        "/settings posts English, Turkish",
    ):
        reader.say(text)
    return reader.say("/export")[0].file


def read_open_networks_then_pause(bot, bluesky, mastodon, site):
    feed = site.feed("Sky Diary")
    feed.add("NASA counts the moons of Saturn", "There are more than last year.")
    for server, ending in ((bluesky, ".bsky.social"), (mastodon, "")):
        own, friend = server.account(f"stargazer{ending}"), server.account(f"lens{ending}")
        own.follow(friend)
        own.post("So glad that NASA is going to Jupiter", at=bot.clock() - timedelta(days=4))
        friend.post("It arrives in 2030.", reply_to=friend.post(f"NASA has left for Jupiter, says lens{ending}."))
    reader = bot.person(3)
    reader.press(reader.say(f"/subscribe stargazer.bsky.social {own.address}").cards[0], "👍")
    for text in (f"/follow {feed.url}", "/now", "/pause 300 days"):
        reader.say(text)


def leave_work_queued(bot, reader, turkish):
    def ask(person, *texts):
        for text in texts:
            person.chat.say(text)
            bot.receive()
            handle_inbox(bot.app)

    askers = {number: bot.person(number) for number in (7, 8, 9)}
    cards = {number: asker.join().cards for number, asker in askers.items()}
    welcomed = bot.person(10)
    ask(welcomed, "/subscribe file:sample_you")
    JOBS["fetch_for_chat"].run(bot.app, str(welcomed.subscriber.id))
    ask(bot.person(11), "/subscribe space, football")
    ask(reader, "/export", "/interests", "/stats")
    ask(turkish, "/now")
    ask(askers[7], "/follow https://x.com/stranger", "/more", "/why https://example.org/unknown")
    ask(askers[8], "/like Jupitr", "/mute https://x.com/critic")
    askers[9].chat.send(
        document={"file_id": "queued", "file_unique_id": "q", "file_name": "tweets.js", "file_size": 99}
    )
    ask(askers[9], "/settings")
    # A file, a digest and an alert that have not been sent, and then updates that nobody has read.
    for number, text in ((5, "/export"), (12, "/subscribe file:sample_you")):
        ask(bot.person(number), text)
        for job in ("fetch_for_chat", "think_for_chat"):
            JOBS[job].run(bot.app, str(bot.person(number).subscriber.id))
    alerts.alert(bot.app, "example", "An invented alert.")
    askers[7].chat.say("/mute gossip")
    askers[8].chat.press(cards[8][0], "❤")
    askers[9].chat.react(cards[9][0], "👎")
    bot.receive()


def play(url, scratch, after=lambda app: None):
    clock = Clock()
    clock.time = START - timedelta(days=5)
    with ExitStack() as stack:
        telegram, x = stack.enter_context(Telegram(flood=False)), stack.enter_context(X(clock))
        servers = [stack.enter_context(kind(clock)) for kind in (BlueskyServer, MastodonServer, FeedServer)]
        settings = telegram.settings | x.settings | servers[0].settings
        settings["quartile_private_hosts"] = ",".join(one.settings["quartile_private_hosts"] for one in servers[1:])
        settings |= {"database_url": url, "quartile_home": scratch, "quartile_posts": OUT / "posts.jsonl"}
        settings |= {"quartile_signup": "open", "quartile_wikis": "", "quartile_feeds": "", "quartile_admin_chat": 99}

        def make_app(**values):
            return stack.enter_context(open_app(Settings.load(**values), clock))

        bot = Bot(make_app, telegram, clock, settings)
        reader = read_x_until_its_text_is_purged(bot, x)
        export = tune(reader)
        turkish = bot.person(2, "tr")
        turkish.say("/subscribe uzay, Galatasaray")
        turkish.press((turkish.say("/follow @sample_tribun").cards or turkish.say("/now").cards)[0], "❤")
        read_open_networks_then_pause(bot, *servers)
        bot.person(4).join()
        bot.person(4).do(telegram.chat(4).block)
        bot.person(5).join()
        bot.person(5).say("/unsubscribe")
        bot.person(6).say("/start")
        leave_work_queued(bot, reader, turkish)
        after(bot.app)
    return export


def queue_a_job(app):
    with app.db.begin() as connection:
        queue.install(connection, SchemaManager.get_schema())
    WorkerQueue(app, "network").offer([Unit("fetch_for_chat", "1")])


def main(scratch):
    OUT.mkdir(exist_ok=True)
    shutil.copy(SAMPLES / "posts.jsonl", OUT)
    write_knowledge(scratch / "knowledge")
    url = f"sqlite:///{scratch}/quartile.db"
    (OUT / "export.json").write_bytes(play(url, scratch))
    quartile("invite", "new", "--uses", "3", "--note", "For the book club", QUARTILE_HOME=scratch)
    with postgres_database() as url:
        play(url, scratch, queue_a_job)
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", "--no-privileges", url], text=True)
        quartile("database", "backup", scratch / "backup.db", DATABASE_URL=url)
    # Lines that start with a backslash are for psql alone.
    (scratch / "postgres.sql").write_text("".join(line for line in dump.splitlines(True) if line[0] != "\\"))
    for name in ("quartile.db", "backup.db", "postgres.sql"):
        (OUT / f"{name}.gz").write_bytes(gzip.compress((scratch / name).read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
