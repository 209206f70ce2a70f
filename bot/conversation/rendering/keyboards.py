"""Lays choices out as rows of buttons."""

from collections.abc import Sequence

from bot.conversation.i18n import shorten
from bot.messages import Button
from storage.people.dialogues import Choice

_LONGEST_LABEL = 40
# About what a phone shows in one row of buttons.
_ROW_CHARACTERS = 34

Keyboard = tuple[tuple[Button, ...], ...]


def keyboard(choices: Sequence[Choice]) -> Keyboard:
    rows: list[list[Button]] = []
    for label, action in choices:
        button = Button(shorten(label, _LONGEST_LABEL), action)
        if not rows or (len(rows[-1]) + 1) * max(len(one.label) + 2 for one in (*rows[-1], button)) > _ROW_CHARACTERS:
            rows.append([])
        rows[-1].append(button)
    return tuple(map(tuple, rows))
