"""Posts as cards, and pages of them: a message each where there are buttons, and one numbered message elsewhere."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from bot.conversation.i18n import Piece, Words, join, plain, shorten
from bot.conversation.parsing.rating_parser import FACES
from bot.conversation.rendering.accounts import source_name
from bot.conversation.rendering.keyboards import Keyboard
from bot.conversation.rendering.missing import describe_missing
from bot.conversation.rendering.reasons import explain
from bot.conversation.rendering.schedule import describe_moment
from bot.conversation.rendering.titles import retitled
from bot.conversation.turn import Turn
from bot.digests.page import PlannedPage
from bot.messages import Button, Span
from bot.schedule import local_date
from engine.posts import Account, Post, source_of
from engine.readers import Cause
from engine.text.links import web_link
from storage.people import profiles
from storage.people.dialogues import Choice
from storage.people.digests import Card

# A post with a link to the rest is cut here, so that a card is one Telegram message and a page is one DM.
LONGEST_TEXT, LONGEST_TEXT_IN_DM = 2400, 500
SHARERS_NAMED = 3
LINKS_SHOWN = 3
INTERESTS_NAMED = 10
CAUSES: tuple[Cause, ...] = ("subject", "source", "quality", "seen")
_LONGEST_NAME = 60
_LONGEST_NOTE = 200


def link_of(post: Post) -> str:
    """Where the words were first posted, if that is on the web."""
    return web_link((post.repost_of and post.repost_of.url) or post.url)


def card_spans(words: Words, card: Card, now: datetime, longest: int = 0, compact: bool = False) -> list[Span]:
    """`compact` is for text alone: no blank lines, and words for what would be a preview or a button."""
    post, link = card.item.post, link_of(card.item.post)
    style: Literal["spoiler", ""] = "spoiler" if post.warning and not compact else ""

    def literal(text: str, most: int, rest_at: str) -> list[Span]:
        if most and rest_at and len(text) > most:
            return [Span(shorten(text, most), style), Span(" "), Span(words.text("card.cut"), url=rest_at)]
        return [Span(text, style)] if text else []

    text, headline = post.text.strip(), post.links[0].title if post.links and source_of(post.id) == "feed" else ""
    body: list[Piece] = [literal(text, longest, link)]
    if headline and not post.warning and f"{text}\n".startswith(f"{headline}\n") and len(headline) < _LONGEST_NOTE:
        body = [Span(headline, "bold"), literal(text.removeprefix(headline).strip(), longest, link)]
    for target in post.links[:LINKS_SHOWN]:
        if target.url not in post.text and target.url != link and web_link(target.url):
            title = "" if target.title in post.text else shorten(target.title, _LONGEST_NOTE)
            body.append(join([literal(title, 0, ""), target.url], " "))
        elif target.title and target.title not in post.text and compact:
            body.append(shorten(target.title, _LONGEST_NOTE))
    if post.media and (compact or post.warning or not post.text.strip()):
        alt = shorten(post.media[0].alt, _LONGEST_NOTE)
        body.append(literal(words.text("card.picture_alt" if alt else "card.picture", alt=alt), 0, ""))
    if (quote := post.quote_of) and quote.text:
        quoted = plain(literal(quote.text.strip(), longest // 3, web_link(quote.url) or link))
        said = f"{plain(_byline(quote.author))}: {quoted}"
        body.append(Span("\n".join(f"> {line}" for line in said.splitlines()) if compact else said, style or "quote"))
    elif quote and quote.gone:
        body.append(Span(words.text("card.quote_gone"), "italic"))
    head = [
        _heading(words, card, now, "" if compact else link),
        words("card.warning", warning=shorten(post.warning, _LONGEST_NOTE)) if post.warning else "",
    ]
    why = why_text(card, words.language)
    why = words.text("card.why", reasons=why) if why and not card.exploring else why
    foot: list[Piece] = [link if compact and link not in post.text else "", Span(why, "italic") if why else ""]
    return join([join([*head, *body], "\n"), join(foot, "\n")], "\n" if compact else "\n\n")


def card_text(card: Card, now: datetime, language: str = "en") -> str:
    """The whole card as plain text."""
    return plain(card_spans(Words(language), card, now, compact=True))


def why_text(card: Card, language: str = "en") -> str:
    words = Words(language)
    return (
        words.text("card.exploring", reasons=explain(words, card.reasons))
        if card.exploring
        else explain(words, card.reasons)
    )


def _byline(account: Account) -> list[Span]:
    name = shorten(" ".join(account.name.split()), _LONGEST_NAME)
    if name and account.handle:
        return [Span(name, "bold"), Span(f" @{account.handle}")]
    return [Span(shorten(account.label, _LONGEST_NAME), "bold")]


def _heading(words: Words, card: Card, now: datetime, link: str) -> list[Span]:
    post = card.item.post
    written_at = (post.repost_of and post.repost_of.created_at) or post.created_at
    sharers = [one.label for one in card.sharers if one.key != post.writer.key]
    if len(sharers) > SHARERS_NAMED:
        sharers[SHARERS_NAMED - 1 :] = [words.text("card.others", count=len(sharers) - SHARERS_NAMED + 1)]
    shared = words("card.shared_by", names=words.listing(sharers)) if sharers else ""
    return join([_byline(post.writer), Span(words.ago(now - written_at), url=link), shared], " · ")


def card_buttons(words: Words, card: Card, ask_cause: bool = False) -> Keyboard:
    faces = (
        Button(f"✓ {face}" if value == card.rating else face, f"rate {card.id} {value}")
        for value, face in enumerate(FACES)
    )
    link = link_of(card.item.post)
    second = [Button(words.text("card.open"), url=link)] * bool(link)
    second += [Button(words.text("preference.undo"), f"rate {card.id} undo")] * (card.rating is not None)
    causes = [Button(words.text(f"cause.{cause}"), f"cause {card.id} {cause}") for cause in CAUSES]
    asking = (tuple(causes[:2]), tuple(causes[2:])) if ask_cause else ()
    return tuple(faces), *asking, (*second, Button("⋯", f"options {card.id}"))


def _preview(post: Post) -> str:
    article = post.url if source_of(post.id) == "feed" else ""
    urls = map(web_link, (article, *(one.url for one in post.media[:1]), *(one.url for one in post.links[:1])))
    return "" if post.warning else next(filter(None, urls), "")


def present(turn: Turn, page: PlannedPage, cards: Sequence[Card], replaces: str = "") -> None:
    """Only the header notifies. It takes the place of the message that `replaces` names."""
    words = turn.words
    cards = [replace(card, reasons=retitled(card.reasons, turn.title)) for card in cards]
    notes = [
        words(
            "digest.outage_budget" if outage.problem == "budget" else "digest.outage",
            source=source_name(turn, outage.source),
            since=describe_moment(turn, outage.since),
        )
        for outage in page.outages
        if not page.continues
    ]
    notes += describe_missing(turn, page)
    if page.empty and page.candidates and not page.continues:
        names = [shorten(one.label, _LONGEST_NAME) for one in retitled(page.empty, turn.title)]
        if len(names) > INTERESTS_NAMED:
            names[INTERESTS_NAMED - 1 :] = [words.text("card.others", count=len(names) - INTERESTS_NAMED + 1)]
        notes.insert(0, words("digest.empty", names=words.listing(names)))
    if not cards:
        key = "digest.no_more" if page.continues else "digest.nothing" if page.candidates else "digest.no_posts"
        turn.send(join([words(key), *notes], "\n"), silent=True, replaces=replaces)
        return
    key = "digest.header_more" if page.continues else "digest.header"
    day = words.day(local_date(turn.subscriber, turn.now))
    header = join([words(key, day=day, count=len(cards), candidates=page.candidates), *notes], "\n")
    is_new = not page.continues and profiles.is_new_to_rating(turn.connection, turn.id)
    if turn.features.buttons:
        turn.send(
            join([header, words("digest.teach") if is_new else ""], " " if not notes else "\n"), replaces=replaces
        )
        for card in cards:
            options = {"subject": f"card:{card.id}", "silent": True, "preview": _preview(card.item.post)}
            turn.send(card_spans(words, card, turn.now, LONGEST_TEXT), buttons=card_buttons(words, card), **options)
        if page.more:
            turn.offer(words("digest.is_more"), [Choice(words.text("digest.more"), "more")], silent=True)
    else:
        longest = LONGEST_TEXT_IN_DM if turn.features.metered else LONGEST_TEXT
        items = (join([f"{card.number}. ", card_spans(words, card, turn.now, longest, compact=True)]) for card in cards)
        teach = words("digest.teach_numbered", number=cards[0].number) if is_new else ""
        turn.send(header, *items, join([teach, words("digest.has_more") if page.more else ""], " "))
