"""The sources that are switched on. A new source is one module and one entry here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from importlib import import_module
from typing import cast

from bot.app import App
from bot.settings import Settings
from bot.sources.source import PaidSource, Source
from engine.posts import Account


@dataclass(frozen=True)
class Kind:
    name: str
    """As people call it."""
    make: Callable[[App], Source]
    poll_every: timedelta | None
    """None for a source that charges: it is read only when a digest needs it."""
    one_host: bool
    """All its accounts are on one server, so they fail and recover together."""
    is_on: Callable[[Settings], object] = lambda _settings: True

    @property
    def paid(self) -> bool:
        return self.poll_every is None


def _lazy(module: str, name: str) -> Callable[[App], Source]:
    """A process imports a source's libraries only if it reads from it."""
    return lambda app: cast(Source, getattr(import_module(f"bot.sources.{module}"), name)(app))


def _file(app: App) -> Source:
    from bot.sources.files.source import FileSource

    return FileSource([app.settings.quartile_posts] if app.settings.quartile_posts else [], app.now)


KINDS = {
    "x": Kind(
        "X", _lazy("x.source", "XSource"), None, True, lambda given: given.x_bearer_token or given.x_access_token
    ),
    "bluesky": Kind("Bluesky", _lazy("bluesky.source", "Bluesky"), timedelta(hours=6), True),
    "mastodon": Kind("Mastodon", _lazy("mastodon.source", "Mastodon"), timedelta(hours=6), False),
    # A busy feed lists only its last few hours.
    "feed": Kind("News feeds", _lazy("feeds.source", "Feeds"), timedelta(hours=1), False),
    "file": Kind("The post file", _file, timedelta(hours=1), True, lambda given: given.quartile_posts),
}


def switched_on(app: App) -> list[str]:
    """The sources' names, without loading any."""
    return [name for name, kind in KINDS.items() if kind.is_on(app.settings)]


def is_free(app: App, name: str) -> bool:
    """Whether the source is switched on and costs nothing."""
    return name in KINDS and not KINDS[name].paid and bool(KINDS[name].is_on(app.settings))


def source_for(app: App, name: str, subscriber_id: int | None = None) -> Source:
    """The source, with whatever it charges booked to the subscriber."""
    source = app.part(KINDS[name].make)
    return cast(PaidSource, source).paid_by(subscriber_id) if KINDS[name].paid else source


def sources(app: App) -> Mapping[str, Source]:
    return {name: source_for(app, name) for name in switched_on(app)}


def general_feeds(app: App) -> list[Account]:
    """The news feeds that are offered to everyone."""
    return app.part(_general_feeds)


def offer_to_everyone(app: App, accounts: Iterable[Account]) -> None:
    """Have accounts of any source stand in as news feeds, in this process."""
    general_feeds(app).extend(accounts)


def _general_feeds(app: App) -> list[Account]:
    if app.settings.quartile_feeds == ():
        return []
    from bot.sources.feeds.source import DEFAULT_FEEDS, feed_account

    return [feed_account(url) for url in app.settings.quartile_feeds or DEFAULT_FEEDS]
