from contextlib import ExitStack
from datetime import timedelta
from types import SimpleNamespace

import pytest

from bot.digests.planning import rank_candidates
from tests.chatting import Bot
from tests.servers.mastodon import MastodonServer


@pytest.fixture
def world(make_app, telegram, clock, site, bluesky):
    """Ada and her friend Bo are on an honest server. Cy writes on another, and Eve's server says what it likes."""
    with ExitStack() as stack:
        home, far, hostile = (stack.enter_context(MastodonServer(clock)) for _ in range(3))
        hosts = ",".join(server.host for server in (home, far, hostile, site))
        settings = {**telegram.settings, **bluesky.settings, "quartile_private_hosts": hosts, "quartile_signup": "open"}
        bot = Bot(make_app, telegram, clock, settings)
        ada, bo, cy, eve = home.account("ada"), home.account("bo"), far.account("cy", "Cy"), hostile.account("eve")
        ada.follow(bo)
        for days, text in enumerate(["So glad that NASA is going to Jupiter", "Watching NASA fly past Jupiter"]):
            ada.post(text, at=clock() - timedelta(days=9 - days))
        for hours, text in enumerate(["lunch was fine", "the bus is late", "need a chair", "rain again", "more tea"]):
            bo.post(text, at=clock() - timedelta(hours=6 - hours))

        def scores(person):
            ranking = rank_candidates(bot.app, person.subscriber.id, bot.app.models()).ranking
            return dict(zip(ranking.candidates.ids, ranking.scores.tolist(), strict=True))

        def stored():
            with bot.app.db.connect() as connection:
                return "\n".join(connection.exec_driver_sql("SELECT body FROM posts WHERE role IS NULL").scalars())

        people = {"ada": ada, "bo": bo, "cy": cy, "eve": eve, "bystander": bot.person(1), "other": bot.person(2)}
        yield SimpleNamespace(bot=bot, scores=scores, stored=stored, **people)
