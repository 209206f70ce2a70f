"""The whole bot with a Telegram token and nothing else."""

from datetime import timedelta

import pytest

from tests.chatting import Bot
from tests.servers.bluesky import BlueskyServer
from tests.servers.feeds import FeedServer
from tests.servers.mastodon import MastodonServer


@pytest.fixture
def bot(make_app, telegram, clock):
    return Bot(make_app, telegram, clock, {**telegram.settings, "quartile_signup": "open"})


class Circle:
    """Ada, who posts about NASA, and those whom she follows."""

    def __init__(self, server, clock):
        self.server, self.on_bluesky = server, isinstance(server, BlueskyServer)
        names = [name + ".bsky.social" * self.on_bluesky for name in ("ada", "bo", "cy", "di")]
        self.ada, self.bo, self.cy, self.di = map(server.account, names)
        self.address = names[0] if self.on_bluesky else self.ada.address
        self.ada.follow(self.bo, self.cy, self.di)
        for days, text in enumerate(["So glad that NASA is going to Jupiter", "Watching NASA fly past Jupiter"]):
            self.ada.post(text, at=clock() - timedelta(days=9 - days))

    def chatter(self, day):
        for words in ("lunch was fine", "the bus is late", "need a chair", "rain again", "so sleepy", "more tea"):
            self.di.post(f"{words} on {day}")

    def delete(self, account, post):
        self.server.delete(post) if self.on_bluesky else account.statuses.remove(post)


@pytest.fixture(params=[BlueskyServer, MastodonServer])
def circle(request, bot, clock):
    with request.param(clock) as server:
        bot.restart(**server.settings)
        yield Circle(server, clock)


def test_a_thread_is_one_card_and_a_fragment_is_none(bot, circle):
    circle.chatter("monday")
    bo = circle.bo
    bo.post("It arrives in 2030.", reply_to=bo.post("It flies past Mars.", reply_to=bo.post("NASA is off to Jupiter.")))
    answer = bo.post("On Mondays", reply_to=circle.server.account("eve.example").post("When are the tours?"))
    bo.post("also on Tuesdays, at NASA", reply_to=answer)
    cards = bot.person(42).say(f"/subscribe {circle.address}").cards
    thread = cards.with_text("NASA is off").text
    assert thread.index("off to Jupiter") < thread.index("past Mars") < thread.index("in 2030")
    assert cards.text.count("past Mars") == 1 and "Tuesdays" not in cards.text


def test_a_deleted_post_is_not_sent_and_a_suspended_friend_stops_nothing(bot, circle, clock):
    ada = bot.person(42)
    ada.say(f"/subscribe {circle.address}")
    clock.advance(hours=1)
    circle.chatter("tuesday")
    typo = circle.bo.post("NASA has raeched Jupiter")
    assert not ada.wait(hours=7)
    assert "raeched" in str(posts_stored(bot))
    circle.delete(circle.bo, typo)
    circle.bo.post("NASA has reached Jupiter")
    circle.cy.error, circle.cy.gone = "AccountTakedown", True
    cards = ada.wait(hours=17).cards
    assert "has reached Jupiter" in cards.text and "raeched" not in cards.text


@pytest.mark.parametrize("ask", [lambda ada: ada.wait(hours=17), lambda ada: ada.wait(hours=2) or ada.say("/now")])
@pytest.mark.parametrize("circle", [BlueskyServer], indirect=True)
def test_a_friends_quote_of_a_deleted_post_is_sent_without_it(bot, circle, clock, ask):
    ada = bot.person(42)
    ada.say(f"/subscribe {circle.address}")
    clock.advance(hours=1)
    circle.chatter("tuesday")
    rumour = circle.server.account("eve.example").post("NASA has lost its Jupiter probe")
    circle.bo.post("Sad news from NASA about Jupiter", quote=rumour)
    assert not ada.wait(hours=7)
    circle.server.delete(rumour)
    cards = ask(ada).cards
    assert "no longer available" in cards.with_text("Sad news").text
    assert "probe" not in cards.text + str(posts_stored(bot))


def posts_stored(bot):
    with bot.app.db.connect() as connection:
        return connection.exec_driver_sql("SELECT body FROM posts").scalars().all()


def test_someone_with_no_account_gets_the_news(bot, clock):
    with FeedServer(clock) as site:
        news = site.feed("Daily News")
        for title in ("NASA has reached Jupiter", "Markets are flat", "A soup recipe", "Rain is on the way"):
            news.add(title)
        bot.restart(quartile_feeds=news.url)
        assert "NASA has reached Jupiter" in bot.person(42).say("/subscribe NASA, Jupiter").cards[0].text
