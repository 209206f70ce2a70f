"""X DMs through tweepy, the loopback server and the real conversation. All posts here are invented."""

from datetime import timedelta

import pytest

from bot.channels.channel import RetryLater
from bot.channels.registry import channels
from bot.channels.x_dm import MAX_LENGTH
from bot.jobs.deliver import deliver_outbox
from bot.messages import Attachment, Outgoing, Span
from bot.runtime.inbox import handle_inbox
from bot.runtime.inline import poll, settle
from bot.runtime.poller import Poller
from engine.errors import InputError
from storage.content import spend
from storage.messaging import alerts, outbox
from storage.people import digests, subscribers
from tests.servers.x import problem


@pytest.fixture
def app(make_app, x):
    return make_app(**x.dm_settings, quartile_signup="open")


def turn(app, clock):
    clock.advance(seconds=channels(app)["x"].poll_seconds)
    poll(app, channels(app)["x"])
    settle(app)


def received(app):
    found = []
    channels(app)["x"].receive(found.extend)
    return [one.incoming.event.text for one in found]


def subscriber(app, user):
    with app.db.connect() as connection:
        return subscribers.by_chat(connection, user.key)


def test_subscribe_read_rate_and_stop(app, x, clock):
    old = clock() - timedelta(days=5)
    x.post("ada", "I love NASA", old)
    x.post("ada", at=old, repost=x.post("bo", "NASA tests a rocket", old))
    good = x.post("bo", "NASA reaches Jupiter & more")
    for text in ("Lunch was late", "The bus never came", "Rain all afternoon"):
        x.post("bo", text)

    x.dm("ada", "subscribe @ada")
    turn(app, clock)
    [digest] = [text for text in x.dms_to("ada") if good.text in text]
    assert f"https://x.com/bo/status/{good.id}" in digest
    assert len(x.dms_to("ada")) <= 4

    x.dm("ada", "1 👍")
    turn(app, clock)
    with app.db.connect() as connection:
        assert digests.latest_cards(connection, subscriber(app, x.user("ada")).id)[0].rating == 2

    x.dm("ada", "unsubscribe")
    turn(app, clock)
    sent = len(x.dms_to("ada"))
    with app.db.connect() as connection:
        assert spend.on(connection, clock().date()).total == round(x.worst_bill() * 1e6)
    clock.advance(days=2)
    turn(app, clock)
    assert len(x.dms_to("ada")) == sent


def test_a_refused_answer_is_recorded_and_others_are_served(app, x, clock):
    x.dm("ada", "subscribe NASA, Jupiter")
    turn(app, clock)
    sent, x.user("ada").accepts_dms = len(x.dms_to("ada")), False
    x.dm("ada", "subscribe")
    x.dm("bo", "subscribe")
    turn(app, clock)
    x.dm("cy", "help")
    turn(app, clock)
    assert subscriber(app, x.user("ada")).status == "blocked"
    assert x.dms_to("bo")
    assert x.dms_to("cy")
    assert len(x.requests(f"with/{x.user('ada').id}/")) == sent + 2, "once before and once after another chat's success"


@pytest.mark.parametrize("detail", ["Forbidden", "You do not have permission to DM one or more participants."])
def test_a_403_to_every_message_blocks_nobody_keeps_their_queues_and_tells_the_operator(app, x, clock, detail):
    def everyone_says(text):
        for name in ("ada", "bo"):
            x.dm(name, text)
        for _ in range(2):
            turn(app, clock)
        return [len(x.dms_to(name)) for name in ("ada", "bo")]

    before = everyone_says("subscribe NASA, Jupiter")
    x.answer_with("dm_conversations", 403, {"title": "Forbidden", "type": "about:blank", "detail": detail}, times=4)
    assert everyone_says("help") == before
    with app.db.connect() as connection:
        assert detail in alerts.standing(connection, clock())["x-messages"]
    turn(app, clock)
    assert [len(x.dms_to(name)) - 1 for name in ("ada", "bo")] == before
    with app.db.connect() as connection:
        assert subscribers.count_by_status(connection) == {"active": 2}
        assert not alerts.standing(connection, clock())


def test_an_app_without_permission_to_send_blocks_nobody_and_tells_the_operator(app, x, clock):
    x.answer_with("dm_conversations", 403, problem("oauth1-permissions", "Forbidden", "Not configured."), times=1)
    x.dm("ada", "subscribe")
    turn(app, clock)
    with app.db.connect() as connection:
        assert "permissions" in alerts.recent(connection)[0][1]
    clock.advance(minutes=15)
    turn(app, clock)
    assert x.dms_to("ada")


def started_poller(app):
    poller = Poller(app, channels(app)["x"], lambda: None)
    poller.step()
    return poller


def test_the_budget_holds_and_lasts_the_day_even_if_x_bills_every_poll(app, x, clock):
    clock.time = clock().replace(hour=0)
    poller, day = started_poller(app), clock().date()
    for minute in range(0, 24 * 60, 3):
        if minute in (0, 22 * 60):
            x.dm("ada" if minute else "bo", "subscribe")
        poller.step()
        handle_inbox(app)
        deliver_outbox(app)
        clock.advance(minutes=3)
    assert x.dms_to("ada")
    with app.db.connect() as connection:
        assert spend.on(connection, day).total == round(x.worst_bill(day) * 1e6) <= 1e6


def test_between_rare_polls_an_opt_out_is_looked_for_before_anything_is_sent(app, x, clock):
    x.dm("ada", "subscribe NASA, Jupiter")
    turn(app, clock)
    poller = started_poller(app)
    clock.advance(minutes=10)
    x.dm("ada", "unsubscribe")
    assert not channels(app)["x"].is_poll_due()
    with app.db.begin() as connection:
        outbox.put(connection, x.user("ada").key, Outgoing((Span("A digest"),)), clock(), urgent=False)
    settle(app)
    clock.advance(seconds=90)
    poller.step()
    settle(app)
    assert "A digest" not in x.dms_to("ada")
    assert "unsubscribed" in x.dms_to("ada")[-1]


def test_where_repeats_are_free_idle_polling_costs_two_objects_a_day(make_app, x, clock, monkeypatch):
    monkeypatch.setenv("X_REPEATS_ARE_FREE", "true")
    app = make_app(**x.dm_settings)
    x.dm("ada", "Hello")
    assert received(app) == ["Hello"]
    clock.advance(days=1)
    for _ in range(25):
        clock.advance(seconds=channels(app)["x"].poll_seconds)
        assert received(app) == []
        assert channels(app)["x"].is_poll_due()
    with app.db.connect() as connection:
        assert spend.on(connection, clock().date()).total / 1e6 == x.bill(clock().date()) == 0.02


def test_only_new_private_messages_from_others_are_read_and_a_restart_repeats_none(make_app, app, x, clock):
    x.dm("ada", "From before the bot")
    clock.advance(hours=1)
    x.dm("bo", "In a group", group=True)
    channels(app)["x"].send(x.user("ada").key, Outgoing((Span("Our own"),)))
    x.dm("ada", "follow https://example.org/feed?a=1&b=2 & more")
    assert received(app) == ["follow https://example.org/feed?a=1&b=2 & more"]
    x.dm("ada", "While it was down")
    assert received(make_app(**x.dm_settings)) == ["While it was down"]


def test_a_typed_domain_and_half_an_emoji_arrive_as_text(app, x):
    for text in ("follow bluesky:http://ada.example.org", "follow http://example.org/feed", "Cut \ud83d"):
        x.dm("ada", text)
    assert received(app) == ["follow bluesky:ada.example.org", "follow http://example.org/feed", "Cut \ufffd"]


def test_a_rate_limit_midway_through_a_burst_loses_nothing(app, x, clock):
    burst = [f"Message {number}" for number in range(9)]
    for text in burst:
        x.dm("ada", text)
    x.answer_with("dm_events", 429, {}, {"x-rate-limit-reset": str(int(clock().timestamp()) + 600)}, skip=2, times=1)
    with pytest.raises(RetryLater) as raised:
        received(app)
    assert raised.value.seconds == 600
    assert received(app) == burst


def test_messages_that_cannot_be_stored_are_read_again(app, x):
    def failing(_received):
        raise OSError

    x.dm("ada", "Hello")
    with pytest.raises(OSError):
        channels(app)["x"].receive(failing)
    assert received(app) == ["Hello"]


def test_when_the_budget_runs_out_messages_wait_and_nothing_goes_ahead_of_an_opt_out(make_app, x, clock):
    app = make_app(**x.dm_settings, x_daily_budget=0.1)
    for number in range(11):
        x.dm("ada", f"Message {number}")
    with pytest.raises(RetryLater):
        received(app)
    assert x.bill() <= 0.1
    with app.db.begin() as connection:
        assert "run out" in alerts.recent(connection)[0][1]
        outbox.put(connection, x.user("ada").key, Outgoing((Span("A digest"),)), clock())
    clock.advance(days=1)
    settle(app)
    assert not x.dms_to("ada")
    assert len(received(app)) == 11
    clock.advance(minutes=2)
    settle(app)
    assert x.dms_to("ada") == ["A digest"]


def test_links_are_spelt_out_and_long_messages_split(app):
    spans = (Span("NASA", url="https://example.org/nasa"), Span(" https://example.org/a", url="https://example.org/a"))
    document = Attachment("document", "export.json", b'"word", ' * 2000)
    texts = [part.spans[0].text for part in channels(app)["x"].parts(Outgoing(spans, attachment=document))]
    assert texts[0].startswith("NASA (https://example.org/nasa) https://example.org/a\n")
    assert max(map(len, texts)) <= MAX_LENGTH
    assert "".join(texts).count("word") == 2000


def test_missing_keys_stop_the_bot_with_their_names(make_app, x):
    app = make_app(**x.settings, x_access_token="500-alone")
    with pytest.raises(InputError, match="X_API_SECRET"):
        channels(app)["x"].start()
