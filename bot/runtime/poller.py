"""Moves one channel's updates into the inbox."""

from collections.abc import Callable, Sequence

from bot.channels.channel import Channel, Received
from bot.runtime.app import RuntimeApp
from bot.runtime.inbox import store
from bot.runtime.loop import Loop
from engine.errors import InputError


class Poller(Loop):
    def __init__(self, app: RuntimeApp, channel: Channel, on_stored: Callable[[], None]) -> None:
        super().__init__(f"poll-{channel.name}")
        self._app, self._channel, self._on_stored = app, channel, on_stored
        self._started = False
        self.fatal: InputError | None = None

    def step(self) -> float:
        try:
            if self._started:
                if self._channel.is_poll_due():
                    self._channel.receive(self._store)
                return self._channel.poll_seconds
            self._channel.start()
            self._started = True
        except InputError as error:
            self.fatal = error
            self.stop()
        return 0

    def stop(self) -> None:
        super().stop()
        self._channel.stop()

    def _store(self, received: Sequence[Received]) -> None:
        store(self._app, self._channel, received)
        if received:
            self._on_stored()
