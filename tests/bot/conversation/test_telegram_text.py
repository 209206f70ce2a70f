"""Edits, and what Telegram makes of the text in the bot's messages."""

import pytest


def test_an_unchanged_old_or_overtaken_edit_does_nothing(ada):
    ada.join()
    left = ada.chat.say("/unsubscribe")
    ada.bot.work()
    assert not ada.do(ada.chat.edit, left, "/unsubscribe")
    back = ada.chat.say("/resume")
    ada.bot.work()
    for text in ("/unsubscribe", "/pause"):
        assert not ada.do(ada.chat.edit, left, text)
    assert not ada.do(ada.chat.edit, back, "/pause", seconds_later=2 * 3600)
    assert ada.subscriber.status == "active"


def test_correcting_the_last_message_counts_once(ada):
    ada.join()
    typed = ada.chat.say("/puase")
    assert ada.do(ada.chat.edit, typed, "/pause")
    assert ada.subscriber.status == "paused"
    assert not ada.do(ada.chat.edit, typed, "/pause")


def test_an_edit_brings_nobody_back_from_deletion(ada):
    started = ada.chat.say("/start")
    ada.join()
    [question] = ada.say("/delete")
    ada.press(question, data=question.buttons[0][0]["callback_data"])
    assert not ada.do(ada.chat.edit, started, "/start")
    assert ada.subscriber is None


@pytest.mark.parametrize("language", ["en", "tr"])
def test_only_the_bots_own_commands_can_be_tapped(bot, language):
    ada = bot.person(1, language)
    cards = ada.join().cards
    for text in ("/mute a /wipe b", "/like a @someone b", "/follow @someone_else", "/mute", "/friends", "/interests"):
        ada.say(text)
    ada.say("/why", reply_to=cards[0])
    said = "\n".join(ada.chat.texts)
    assert "/wipe" in said and "@someone" in said and all("@" in card.text for card in cards)
    tappable = {one for message in ada.chat.messages for one in message.triggers}
    assert not [one for one in tappable if one == "/wipe" or one.startswith("@")]
    assert {"/now", "/interests", "/delete"} <= set(ada.say("/help")[0].triggers)
