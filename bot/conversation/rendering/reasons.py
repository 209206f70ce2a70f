"""The terms of a score, in words."""

from collections.abc import Sequence

from bot.conversation.i18n import Words, catalogue, join, shorten
from bot.messages import Span
from engine.reasons import Reason

TERMS_SHOWN = 10
_LONGEST_NAME = 60
# Several of one of these kinds read better as one list.
_LISTED = ("entity", "related", "category", "phrase", "shared_by", "names")
_ABOUT_WRITER = ("you_share", "you_mention", "you_follow", "you_rated", "engages_you", "circle", "alike", "popular")


def explain(words: Words, reasons: Sequence[Reason]) -> str:
    """`NASA, Jupiter · you share @ada's posts`: what the post is about, then the largest thing said for its writer."""
    about_writer = [reason for reason in reasons if reason.kind in _ABOUT_WRITER]
    groups: dict[tuple[str, str], list[str]] = {}
    for reason in sorted(reasons, key=lambda reason: reason.kind not in ("phrase", "entity")):
        if reason in about_writer[1:]:
            continue
        names = groups.setdefault((reason.kind, "" if reason.kind in _LISTED else reason.key), [])
        names.append(shorten(reason.label, _LONGEST_NAME))
    return " · ".join(
        words.text(f"reason.{kind}", name=", ".join(dict.fromkeys(names))) for (kind, _), names in groups.items()
    )


def term_by_term(words: Words, terms: Sequence[Reason]) -> list[Span]:
    """The terms that weigh most either way, and then the sum of the rest, so that the lines add up to the score."""
    by_size = sorted(terms, key=lambda term: -abs(term.amount))
    # A term that sums several small ones has no subject to name.
    named = [term for term in by_size if term.label or "{name}" not in catalogue("en")[f"term.{term.kind}"]]
    shown = [term for term in named[:TERMS_SHOWN] if round(term.amount, 2)]
    lines = [
        (term.amount, words.text(f"term.{term.kind}", name=shorten(term.label, _LONGEST_NAME)))
        for term in sorted(shown, key=lambda term: -term.amount)
    ]
    if round(remainder := sum(term.amount for term in terms) - sum(term.amount for term in shown), 2):
        lines.append((remainder, words.text("term.rest")))
    return join(([Span(words.decimal(amount, signed=True), "code"), Span(f" {text}")] for amount, text in lines), "\n")
