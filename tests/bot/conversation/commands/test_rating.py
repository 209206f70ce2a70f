import pytest

from storage.people import preferences, ratings


def values(person):
    return [rating.value for rating in person.read(lambda connection, key: ratings.of(connection, key, ""))]


def labels(message):
    return [button["text"] for row in message.buttons for button in row]


@pytest.fixture
def cards(ada):
    return ada.join().cards


def test_a_button_a_reaction_and_a_reply_set_the_same_rating(ada, cards):
    card = cards.with_text("Europa Clipper")
    assert not ada.press(card, "❤")
    assert "More Europa Clipper" in ada.toast or "more Europa Clipper" in ada.toast
    assert (values(ada), "✓ ❤️" in labels(card)) == ([3], True)
    assert "Less" in ada.react(card, "🥱").text
    assert (values(ada), "✓ 👎" in labels(card)) == ([0], True)
    ada.say("More like this!", reply_to=card)
    assert values(ada) == [2]
    ada.do(ada.chat.sticker, "😍", card)
    assert values(ada) == [3]
    ada.press(card, "Undo")
    assert (values(ada), "✓" in "".join(labels(card))) == ([], False)


def test_repeated_taps_are_one_rating_and_each_is_acknowledged(bot, ada, cards):
    presses = [ada.chat.press(cards[0], "👍") for _ in range(4)]
    bot.work()
    bot.telegram.wait(lambda: set(presses) <= bot.telegram.toasts.keys())
    assert all(bot.telegram.toasts[press].startswith("👍") for press in presses)
    assert (values(ada), cards[0].edits) == ([2], 1)


def test_taking_back_a_reaction_undoes_only_its_own_rating(ada, cards):
    ada.press(cards[0], "👍")
    assert not ada.react(cards[0], "😢")
    ada.react(cards[0], old=["😢"])
    assert values(ada) == [2]
    ada.react(cards[0], "🔥")
    ada.react(cards[0], old=["🔥"])
    assert values(ada) == []


def test_unclear_words_rate_nothing(ada, cards):
    assert "couldn't tell" in ada.say("good grief", reply_to=cards[0]).text
    assert "Which post do you mean?" in ada.say("like this").text
    assert (values(ada), ada.read(preferences.of)) == ([], [])


def test_last_months_card_can_be_rated(ada, cards):
    ada.say("/pause")
    ada.wait(days=35)
    assert "❤️" in ada.say("3", reply_to=cards[0]).text
    assert values(ada) == [3]


def test_no_button_reaches_another_profile_or_skips_a_confirmation(bot, ada, cards):
    eve = bot.person(666)
    own = eve.say("/start")[0]
    card_id = cards[0].buttons[0][0]["callback_data"].split()[1]
    confirm = ada.say("/delete")[0].buttons[0][0]["callback_data"]
    forged = [f"{action} {card_id} 0" for action in ("rate", "steer")] + [f"terms {card_id}", f"options {card_id}"]
    for data in [*forged, confirm, "erase", "instead [", "rate ² 1", f"rate {2**70} 1", "edit", "pick", "entries x"]:
        assert "scored" not in eve.press(own, data=data).text
    assert (values(ada), values(eve), cards[0].edits) == ([], [], 0)
    assert ada.subscriber
    assert eve.subscriber


def test_the_options_lessen_or_mute_an_entity_or_the_writer(ada, cards):
    card = cards.with_text("Europa Clipper")
    ada.press(card, "⋯")
    assert "Muted @sample_orbit" in ada.press(card, "Mute @sample_orbit").text
    ada.press(card, "⋯")
    answer = ada.press(card, "Less Jupiter")
    assert "👍" in labels(card)
    assert {(one.key, one.stance) for one in ada.read(preferences.of)} == {
        ("file:sample_orbit", "muted"),
        ("Jupiter", "less"),
    }
    ada.press(answer[0], "Undo")
    assert len(ada.read(preferences.of)) == 1
    tomorrow = ada.wait(days=1).cards
    assert tomorrow
    assert "Perseverance" not in tomorrow.text


def test_why_lists_terms_that_add_up_to_the_score(ada, cards):
    [plain] = ada.say("/why", reply_to=cards[0])
    assert plain.text.startswith("Why I sent it: you ")
    title, *lines = ada.press(plain, "Show the score").text.replace("−", "-").splitlines()
    assert len(lines) > 2
    assert sum(float(line.split()[0]) for line in lines) == pytest.approx(float(title.split()[-1]), abs=0.06)
