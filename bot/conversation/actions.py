"""What can be asked of the bot, and by which way in. An action takes the turn and its argument."""

import re
from collections.abc import Callable
from functools import partial

from bot.conversation.commands import (
    export,
    friends,
    interests,
    joining,
    membership,
    pages,
    preferences,
    rating,
    settings,
    spelling,
    stats,
    why,
)
from bot.conversation.commands.help import hint, show_help
from bot.conversation.lookup import is_address, split_list
from bot.conversation.parsing.rating_parser import parse_verdict
from bot.conversation.turn import Turn
from engine.text.casing import fold
from storage.messaging import requests

Action = Callable[[Turn, str], None]
_NEXT_PAGE = re.compile(r"\d{0,2} ?(?:posts?|page|gonderi|sayfa)?")


def _maybe_time(turn: Turn, typed: str) -> None:
    """After a digest, a lone `2` is more likely a rating without its post than two in the morning."""
    is_time = settings.is_time(typed) and parse_verdict(typed) is None
    (settings.set_time if is_time else hint)(turn, typed)


def _like(turn: Turn, typed: str) -> None:
    """Someone who has yet to name an account has now given enough to begin with."""
    is_waiting = turn.subscriber.status == "joining" and not requests.of(turn.connection, turn.id)
    if is_waiting and typed and not any(map(is_address, split_list(typed))):
        joining.subscribe_to_interests(turn, typed)
    else:
        preferences.wish("more", turn, typed)


def _more(turn: Turn, typed: str) -> None:
    """Also `more NASA` and `daha az futbol`."""
    word, _, rest = typed.partition(" ")
    if fold(word) == "az":
        preferences.wish("less", turn, rest)
    elif not _NEXT_PAGE.fullmatch(fold(wanted := rest if fold(word) in ("cok", "fazla") else typed)):
        _like(turn, wanted)
    else:
        pages.more(turn)


def _mute(turn: Turn, typed: str) -> None:
    if rating.is_about_card(turn) and fold(typed) in ("", "this", "bunu"):
        rating.mute_from_card(turn)
    else:
        preferences.wish("muted", turn, typed)


COMMANDS: dict[str, Action] = {
    "start": joining.start,
    "subscribe": joining.subscribe,
    "unsubscribe": membership.unsubscribe,
    "pause": membership.pause,
    "resume": membership.resume,
    "now": pages.now,
    "more": _more,
    "interests": interests.show,
    "like": _like,
    "less": partial(preferences.wish, "less"),
    "mute": _mute,
    "unmute": preferences.unmute,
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
    "unwish": preferences.unwish,
}
# Reached only by answering a question that we stored.
ANSWERS: dict[str, Action] = {
    **BUTTONS,
    "erase": membership.delete,
    "keep": membership.keep,
    "interest": joining.subscribe_to_interests,
    "instead": spelling.take_suggestion,
    "drop": friends.drop,
    "time_after": settings.set_time_after_question,
    "maybe_time": _maybe_time,
}
