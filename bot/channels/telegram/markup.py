"""Messages as Telegram's HTML and keyboards."""

from collections.abc import Sequence
from html import escape

from msgspec.structs import replace
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, LinkPreviewOptions

from bot.messages import Button, Outgoing, Span
from engine.text.links import web_link

_TAGS = {"bold": "b", "italic": "i", "code": "code", "quote": "blockquote", "spoiler": "tg-spoiler"}


def html(spans: Sequence[Span]) -> str:
    return "".join(map(_span, spans))


def _span(span: Span) -> str:
    text = escape(span.text, quote=False)
    # Links come from posts, and a tg:// one could act inside the reader's app.
    if url := web_link(span.url):
        text = f'<a href="{escape(url)}">{text}</a>'
    return f"<{tag}>{text}</{tag}>" if (tag := _TAGS.get(span.style)) else text


def keyboard(rows: Sequence[Sequence[Button]]) -> InlineKeyboardMarkup | None:
    usable = [[_button(button) for button in row if button.data or web_link(button.url)] for row in rows]
    return InlineKeyboardMarkup([row for row in usable if row]) if any(usable) else None


def _button(button: Button) -> InlineKeyboardButton:
    if button.data:
        return InlineKeyboardButton(button.label, callback_data=button.data)
    return InlineKeyboardButton(button.label, url=web_link(button.url))


def preview(url: str) -> LinkPreviewOptions:
    return LinkPreviewOptions(url=link) if (link := web_link(url)) else LinkPreviewOptions(is_disabled=True)


def without_links(outgoing: Outgoing) -> Outgoing:
    return replace(
        outgoing,
        spans=tuple(replace(span, url="") for span in outgoing.spans),
        buttons=tuple(tuple(button for button in row if button.data) for row in outgoing.buttons),
        preview="",
    )
