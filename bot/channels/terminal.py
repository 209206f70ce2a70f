"""The terminal as a channel: typed lines in, printed messages out, files saved to a folder."""

from collections.abc import Callable
from datetime import datetime
from itertools import count
from pathlib import Path

from rich.console import Console
from rich.style import Style
from rich.text import Text

from bot.channels.channel import Channel, Features, Received, Store
from bot.messages import Incoming, Outgoing, Said

CHAT = "terminal:1"
_MARGIN = "  "
_STYLES = {"bold": "bold", "italic": "italic", "code": "cyan", "quote": "dim", "spoiler": "reverse"}
# A post must not be able to move the cursor or retitle the window.
_CONTROLS = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)])


def printable(text: str) -> str:
    return text.translate(_CONTROLS)


class Terminal(Channel):
    name = "terminal"
    features = Features(files=True)

    def __init__(self, console: Console, folder: Path, now: Callable[[], datetime], language: str = "") -> None:
        self._console, self._folder, self._now, self._language = console, folder, now, language
        self._typed: list[str] = []
        self._ids = count(1)

    def type(self, line: str) -> None:
        self._typed.append(line)

    def receive(self, store: Store) -> None:
        said = [Incoming(CHAT, Said(line), self._now(), language=self._language) for line in self._typed]
        store([Received(str(next(self._ids)), incoming) for incoming in said])
        self._typed.clear()

    def send(self, chat: str, part: Outgoing, edit: str = "") -> str:
        text = Text()
        for span in part.spans:
            link = Style(link=printable(span.url) or None)
            shown = f"`{span.text}`" if span.style == "code" and not self._console.color_system else span.text
            text.append(printable(shown), Style.parse(_STYLES.get(span.style, "")) + link)
        if part.attachment:
            file = self._folder / Path(part.attachment.name).name
            file.write_bytes(part.attachment.content)
            text.append(f"\n[{file}]", "dim")
        text.rstrip()
        for line in text.wrap(self._console, self._console.width - len(_MARGIN)):
            indented = Text.assemble(_MARGIN, line)
            indented.rstrip()
            self._console.print(indented, soft_wrap=True)
        self._console.print()
        return str(next(self._ids))
