"""Works out what an incoming event means, and hands it to the part of the conversation that deals with it."""

from collections.abc import Callable
from functools import partial

import sqlalchemy as sa

from bot.app import App
from bot.conversation import (
    door,
    export,
    friends,
    interests,
    joining,
    membership,
    pages,
    rating,
    settings,
    spelling,
    stats,
    uploads,
    why,
    wishes,
)
from bot.conversation.commands import Command, nearest_command, parse_command
from bot.conversation.lookup import is_address, is_file_name
from bot.conversation.turn import Turn
from bot.conversation.verdicts import parse_numbered, parse_verdict, parse_yes_or_no
from bot.conversation.words import join, shorten
from bot.messages import Blocked, Incoming, Press, Reacted, Said, Uploaded
from bot.sources.addresses import parse_post_link
from engine.text.casing import fold
from storage import dialogues, subscribers
from storage.dialogues import Choice, Question

Action = Callable[[Turn, str], None]


def show_help(turn: Turn, _typed: str) -> None:
    rate = turn.words("help.rate" if turn.features.buttons else "help.rate_numbered")
    turn.send(turn.words("help.intro"), rate, turn.words("help.commands"))


def _maybe_time(turn: Turn, typed: str) -> None:
    (settings.set_time if settings.is_time(typed) else _hint)(turn, typed)


def _mute(turn: Turn, typed: str) -> None:
    if rating.is_about_card(turn) and fold(typed) in ("", "this", "bunu"):
        rating.mute_from_card(turn)
    else:
        wishes.wish("muted", turn, typed)


COMMANDS: dict[str, Action] = {
    "start": joining.start,
    "subscribe": joining.subscribe,
    "unsubscribe": membership.unsubscribe,
    "pause": membership.pause,
    "resume": membership.resume,
    "now": pages.now,
    "more": pages.more,
    "interests": interests.show,
    "like": partial(wishes.wish, "more"),
    "less": partial(wishes.wish, "less"),
    "mute": _mute,
    "unmute": wishes.unmute,
    "friends": friends.show,
    "follow": friends.follow,
    "unfollow": friends.unfollow,
    "why": why.why,
    "time": settings.set_time,
    "settings": settings.settings,
    "language": settings.set_language,
    "stats": stats.show,
    "export": export.ask,
    "delete": membership.ask_to_delete,
    "cancel": membership.cancel,
    "help": show_help,
}
# A button's data can be forged. These reach only the presser's own rows, and check their arguments.
BUTTONS: dict[str, Action] = {
    **COMMANDS,
    "rate": rating.press,
    "options": rating.show_options,
    "back": rating.hide_options,
    "steer": rating.steer,
    "terms": why.press,
    "entry": interests.show_tagged,
    "entries": interests.turn_page,
    "edit": interests.edit,
    "unwish": wishes.unwish,
}
# Reached only by answering a question that we stored.
ANSWERS: dict[str, Action] = {
    **BUTTONS,
    "erase": membership.delete,
    "keep": membership.keep,
    "interest": joining.subscribe_to_interest,
    "instead": spelling.take_suggestion,
    "drop": friends.drop,
    "time_after": settings.set_time_after_question,
    "maybe_time": _maybe_time,
}
# They change nothing that a question is about, so it stays open.
_ASIDES = ("help", "more", "why", "now")


def handle(app: App, connection: sa.Connection, incoming: Incoming) -> str:
    """Apply the event and queue its replies. Returns the toast for a button press."""
    if not incoming.private:
        door.answer_group(app, connection, incoming)
        return ""
    event = incoming.event
    known = subscribers.by_chat(connection, incoming.chat)
    subscriber = known and subscribers.lock(connection, known.id)
    if not subscriber:
        if not (admitted := door.admit(app, connection, incoming)):
            return door.stranger_toast(incoming)
        subscriber, event = admitted
    turn = Turn(app, connection, subscriber, incoming.subject, pressed=isinstance(event, Press))
    if not isinstance(event, Blocked):
        membership.note_life(turn)
    match event:
        case Said():
            _said(turn, event.text.strip())
        case Press():
            _pressed(turn, event.data)
        case Reacted():
            rating.react(turn, event)
        case Uploaded():
            dialogues.close(connection, turn.id)
            uploads.receive(turn, event)
        case Blocked():
            membership.set_blocked(turn, event.blocked)
    turn.flush()
    return turn.toast


def _perform(turn: Turn, actions: dict[str, Action], action: str) -> None:
    name, _, argument = action.partition(" ")
    actions.get(name, _stale)(turn, argument.strip())


def _stale(turn: Turn, _typed: str) -> None:
    turn.confirm(turn.words("ask.closed"))


def _answer(turn: Turn, action: str) -> None:
    dialogues.close(turn.connection, turn.id)
    _perform(turn, ANSWERS, action)


def _pressed(turn: Turn, data: str) -> None:
    if not data.startswith("pick "):
        _perform(turn, BUTTONS, data)
        return
    question = dialogues.pending(turn.connection, turn.id, turn.now)
    picks = {f"pick {question.token} {n}": one for n, one in enumerate(question.choices, 1)} if question else {}
    _answer(turn, picks[data].action) if data in picks else _stale(turn, data)


def _said(turn: Turn, text: str) -> None:
    command = parse_command(text)
    question = dialogues.pending(turn.connection, turn.id, turn.now)
    if command and command.slashed:
        _command(turn, command)
    elif rating.is_about_card(turn) and not (command and command.name in ("why", "mute", "unmute", "help")):
        rating.reply(turn, text)
    elif question and (choice := _chosen(question, text)):
        _answer(turn, choice.action)
    elif not turn.features.buttons and parse_numbered(text) and not _expects_an_hour(question, text):
        rating.rate_numbered(turn, parse_numbered(text))
    elif command and not _is_answer(turn, question, command, text):
        _command(turn, command)
    elif question and question.typed and text:
        _answer(turn, f"{question.typed} {text}")
    else:
        _hint(turn, text)


def _expects_an_hour(question: Question | None, text: str) -> bool:
    """`8 +3` may answer a question about the time."""
    return bool(question and question.typed.startswith("time") and settings.is_time(text))


def _is_answer(turn: Turn, question: Question | None, command: Command, text: str) -> bool:
    """Whether words that begin like a command, such as "like this" or "Time magazine", are meant as something else."""
    if command.argument and parse_verdict(text) is not None:
        return True
    expects_words = question and question.typed and question.typed != "maybe_time"
    return bool(expects_words and turn.words.slashes and command.argument and command.name != "subscribe")


def _chosen(question: Question, text: str) -> Choice | None:
    said = fold(text).strip(" .!)")
    for number, choice in enumerate(question.choices, 1):
        if said == fold(choice.label) or (said == str(number) and not question.typed.endswith("size")):
            return choice
    actions = [choice.action for choice in question.choices]
    answer = parse_yes_or_no(text)
    if answer is not None and actions == ["erase", "keep"]:
        # "ok" may be a nod at something else, which must not cost a profile.
        return question.choices[1] if not answer else question.choices[0] if said in ("yes", "evet") else None
    if answer is not None and actions == ["resume", "pause"]:
        return question.choices[not answer]
    if answer is False:
        return Choice(text, "cancel")
    return question.choices[0] if answer and len(actions) == 1 else None


def _command(turn: Turn, command: Command) -> None:
    if command.name:
        if command.name not in _ASIDES:
            dialogues.close(turn.connection, turn.id)
        COMMANDS[command.name](turn, command.argument)
    elif meant := nearest_command(command.word):
        choice = Choice(f"/{meant} {command.argument}".strip(), f"{meant} {command.argument}")
        turn.ask(turn.words("hint.did_you_mean", typed=shorten(command.word, 30), command=f"/{meant}"), [choice])
    else:
        turn.say("hint.no_such_command", typed=shorten(command.word, 30))


def _hint(turn: Turn, text: str) -> None:
    words = turn.words
    if is_file_name(text):
        turn.say("join.attach" if turn.features.files else "join.no_files")
    elif turn.subscriber.status == "joining":
        turn.ask(words("join.ask"), typed="subscribe")
    elif not text:
        turn.say("hint.not_text")
    elif parse_verdict(text) is not None or parse_numbered(text):
        turn.send(
            join([words("hint.which_post"), words("help.rate" if turn.features.buttons else "help.rate_numbered")], " ")
        )
    elif is_address(text) or parse_post_link(text):
        actions = ["follow", "subscribe"] * is_address(text) + ["why"] * ("/" in text)
        turn.ask(words("hint.address"), [Choice(words.text(f"hint.{name}"), f"{name} {text}") for name in actions])
    elif fold(text).strip(" .!") in words.text("hint.thanks_words").split(", "):
        turn.say("hint.welcome")
    else:
        turn.say("hint.general")
