"""Finds the accounts that someone has typed, and says plainly why one cannot be had."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from bot.conversation.app import ChatApp
from bot.conversation.i18n import in_catalogue, shorten
from bot.conversation.turn import Turn
from bot.messages import Span
from bot.sources.addresses import Address, parse_address
from bot.sources.registry import switched_on
from bot.sources.source import Problem, SourceError
from engine.posts import Account, source_of

_AT_ONCE = 4
# A comma inside a link stays, unless another link follows it.
_SEPARATOR = re.compile(r"(https?://(?:[^\s,;]|[,;](?!\s|$|https?:|@))+)|[,;，]", re.I)
_BARE_WORD = re.compile(r"[\w-]+")
_INITIALS = re.compile(r"(?:\w+\.)+\w")
_SURELY_AN_ADDRESS = re.compile(r"@|://|\.bsky\.social", re.I)
_FILE_NAME = re.compile(r"(?:[~.]{0,2}/|[a-z]:\\|file:/).*|(?:data/)?(?:tweets?|likes?)\.js|[\w-]+\.(?:zip|json)", re.I)
# When a name could be on several sources and each fails, the first of these is the one worth telling.
_TELLING: tuple[Problem, ...] = (
    *("protected", "suspended", "credentials", "budget"),
    *("throttled", "unavailable", "not_found", "refused"),
)


@dataclass
class Lookup:
    typed: str
    found: dict[Address, Account] = field(default_factory=dict)
    problems: dict[Problem, str] = field(default_factory=dict)
    """With the source that had each."""

    @property
    def account(self) -> Account | None:
        return next(iter(self.found.values())) if len(self.found) == 1 else None

    @property
    def problem(self) -> Problem:
        return next((problem for problem in _TELLING if problem in self.problems), "not_found")


def split_list(typed: str) -> list[str]:
    """The items of `a, b and c`, or of several addresses with spaces between."""
    items = [item.strip() for item in _SEPARATOR.sub(lambda found: found[1] or "\n", typed).splitlines()]
    if len(items) > 1:
        items[-1:] = re.split(r"(?:^| )(?:and|ve) ", items[-1], maxsplit=1)
    spread = (item.split() if all(map(is_address, item.split())) else [item] for item in items)
    return list(dict.fromkeys(filter(None, (" ".join(part.split()) for parts in spread for part in parts))))


def accounts_or_items(typed: str) -> list[str]:
    """As `split_list`, but of a sentence such as `my handle is @ada` only the account is kept."""
    sentences = (
        [word for word in item.split() if _SURELY_AN_ADDRESS.search(word) and is_address(word)] or [item]
        for item in split_list(typed)
    )
    return list(dict.fromkeys(item for items in sentences for item in items))


def is_address(text: str) -> bool:
    """Whether it can only be meant as one. A bare word or `U.S.` may as well be an interest."""
    word = text.strip(".!\"'“”")
    return not _BARE_WORD.fullmatch(word) and not _INITIALS.fullmatch(word) and bool(parse_address(text))


def may_be_a_name(text: str) -> bool:
    """`Node.js` looks like a website."""
    return text.count(".") == 1 and not any(sign in text for sign in "@:/")


def is_file_name(text: str) -> bool:
    return bool(_FILE_NAME.fullmatch(text))


def addresses_on(app: ChatApp, typed: str) -> list[Address]:
    """What the text may stand for on the sources that this bot reads."""
    return [address for address in parse_address(typed) if address.source in switched_on(app)]


def look_up(app: ChatApp, subscriber_id: int, typed: Sequence[str]) -> list[Lookup]:
    from bot.collecting.gather import resolve

    def one(text: str) -> Lookup:
        lookup = Lookup(text)
        for address in addresses_on(app, text):
            try:
                lookup.found[address] = resolve(app, address, subscriber_id)
            except SourceError as error:
                lookup.problems.setdefault(error.problem, address.source)
        return lookup

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        return list(pool.map(one, typed))


def source_name(turn: Turn, source: str) -> str:
    is_named = source in turn.app.sources and source not in ("feed", "file")
    return turn.app.sources[source].name if is_named else turn.words.text(f"source.{source}")


def label_with_source(turn: Turn, account: Account) -> str:
    return f"{account.label} ({source_name(turn, source_of(account.key))})"


def explain_problem(turn: Turn, name: str, problem: Problem, source: str) -> list[Span]:
    """Trouble with the operator's keys or budget is never put down to the account."""
    if source == "feed" and problem in ("not_found", "protected", "suspended"):
        problem = "refused"
    key = {"credentials": "unavailable", "throttled": "unavailable"}.get(problem, problem)
    if key == "unavailable" and not turn.app.sources[source].one_host:
        key = "unreachable"
    # The catalogue may have wording of its own for a source.
    [key, *_] = in_catalogue(f"account.{key}_{source}", f"account.{key}")
    return turn.words(key, name=shorten(name, 80), source=source_name(turn, source))


def explain_lookup(turn: Turn, lookup: Lookup) -> list[Span]:
    if not lookup.problems:
        switched_off = (f"account.off_{address.source}" for address in parse_address(lookup.typed))
        return turn.words(in_catalogue(*switched_off, "account.unclear")[0], name=shorten(lookup.typed, 80))
    return explain_problem(turn, lookup.typed, lookup.problem, lookup.problems[lookup.problem])
