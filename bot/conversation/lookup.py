"""Finds the accounts that someone has typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.collecting.gather import resolve
from bot.conversation.app import ChatApp
from bot.sources.addresses import Address, parse_address
from bot.sources.registry import switched_on
from bot.sources.source import Problem, SourceError
from bot.sources.work_limits import Threads, time_limit
from engine.posts import Account

SECONDS = 40
"""For all the accounts of one message."""
_AT_ONCE = 8
# When a name could be on several sources and each fails, the first of these is the one worth telling.
_MOST_TELLING_FIRST: tuple[Problem, ...] = (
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
        return next((problem for problem in _MOST_TELLING_FIRST if problem in self.problems), "not_found")


def addresses_on(app: ChatApp, typed: str) -> list[Address]:
    """What the text may stand for on the sources that this bot reads."""
    return [address for address in parse_address(typed) if address.source in switched_on(app)]


def look_up(app: ChatApp, subscriber_id: int, typed: Sequence[str]) -> list[Lookup]:
    def one(text: str) -> Lookup:
        lookup = Lookup(text)
        for address in addresses_on(app, text):
            try:
                lookup.found[address] = resolve(app, address, subscriber_id)
            except SourceError as error:
                lookup.problems.setdefault(error.problem, address.source)
        return lookup

    with time_limit(SECONDS, subscriber_id), Threads(_AT_ONCE) as pool:
        return list(pool.map(one, typed))
