"""Which of a score's many terms a card names."""

from collections import defaultdict
from collections.abc import Sequence

from engine.reasons import Reason, ReasonKind

CAUSES = 3
NOTICEABLE = 0.04
"""The share of the largest cause that a term must reach to be named."""
SECOND_NAME = 0.4
"""The share of a cause's largest term that its second must reach."""
SHORTEST_WORD = 4

_CAUSE: dict[ReasonKind, str] = {
    **dict.fromkeys(("entity", "related", "category", "phrase"), "subject"),
    **dict.fromkeys(("you_share", "you_mention", "you_follow", "you_rated"), "writer"),
    **dict.fromkeys(("engages_you", "circle", "alike", "popular"), "writer"),
}
_LISTS = ("subject", "shared_by")


def top_reasons(terms: Sequence[Reason]) -> tuple[Reason, ...]:
    """The largest term or two of each of the largest causes, from terms that come largest first.

    Terms are grouped by cause, or the many ways of being close to a writer would crowd out what the post is about.
    """
    causes: defaultdict[str, list[Reason]] = defaultdict(list)
    for term in terms:
        causes[_CAUSE.get(term.kind, term.kind)].append(term)
    totals = {cause: sum(term.amount for term in members) for cause, members in causes.items()}
    least = NOTICEABLE * max([0, *totals.values()])
    named: list[list[Reason]] = []
    for cause in sorted(totals, key=lambda cause: -totals[cause]):
        members = [term for term in causes[cause] if term.amount > least and _can_be_named(term)]
        if members and totals[cause] > least:
            members = members[: 2 if cause in _LISTS else 1]
            named.append([term for term in members if term.amount >= SECOND_NAME * members[0].amount])
    return tuple(term for members in named[:CAUSES] for term in members)


def _can_be_named(term: Reason) -> bool:
    return term.kind != "word" or len(term.label) >= SHORTEST_WORD
