"""Commands as people type them: in any letter case, with or without the slash, in English or Turkish."""

import re
from typing import NamedTuple

from rapidfuzz import process
from rapidfuzz.distance import OSA

from engine.text.casing import fold

# In the order of Telegram's menu, each with the other words that mean it.
COMMANDS = {
    "now": "digest simdi ozet",
    "more": "next daha",
    "interests": "interest profile ilgiler ilgilerim",
    "like": "begen",
    "mute": "sustur",
    "unmute": "susturma",
    "friends": "following arkadaslar",
    "follow": "takip",
    "unfollow": "birak",
    "why": "neden niye",
    "time": "timezone saat",
    "settings": "setting ayarlar",
    "stats": "statistics istatistik",
    "pause": "duraklat",
    "resume": "continue unpause devam",
    "subscribe": "abone",
    "unsubscribe": "stop dur",
    "export": "aktar",
    "delete": "sil",
    "help": "commands yardim",
    "start": "basla",
}
UNLISTED = {"language": "dil", "less": "azalt", "cancel": "iptal vazgec"}
TAKE_NO_ARGUMENT = ("now", "friends", "stats", "resume", "unsubscribe", "export", "delete", "start", "cancel")
_COURTESY = re.compile(r"(?:please|pls|lutfen)[\s.!]*")
_NAMES = {word: name for name, others in (COMMANDS | UNLISTED).items() for word in (name, *others.split())}
_COMMAND = re.compile(r"[\s\u200b-\u200f\ufeff]*([/／\\!]\s*)?([^\W\d_]+)(?:@\w+)?(?:[.!?]*\s*$|[\s:=,]+)(.*)", re.S)


class Command(NamedTuple):
    name: str
    """Empty for a word with a slash that is no command."""
    argument: str
    slashed: bool
    word: str


def parse_command(text: str) -> Command | None:
    found = _COMMAND.fullmatch(text)
    if not found:
        return None
    word = fold(found[2])
    argument = re.sub(r"^ol\b", "", found[3]) if word == "abone" else found[3]
    argument = "" if _COURTESY.fullmatch(fold(argument)) or (word, fold(argument)) == ("daha", "fazla") else argument
    return Command(_NAMES.get(word, ""), argument.strip(), bool(found[1]), word) if found[1] or word in _NAMES else None


def is_turkish(command: Command) -> bool:
    return command.word in ("abone", "basla", "yardim")


def nearest_command(word: str) -> str:
    """The command that a mistyped word may have meant, if any."""
    found = process.extractOne(word, _NAMES.keys(), scorer=OSA.distance, score_cutoff=1 if len(word) < 7 else 2)
    return _NAMES[found[0]] if found else ""
