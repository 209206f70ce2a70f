"""The inputs of the learned model. Each is zero when nothing is known, and none names an account, a date or an hour."""

import numpy as np

from engine.interests.graph import Interests
from engine.interests.sparse import Bag, Floats, Table, ints
from engine.ranking.pool import Candidates
from engine.reasons import ReasonKind

Signals = dict[str, Floats]

AUTHOR: dict[ReasonKind, tuple[str, ...]] = {
    "you_share": ("shares", "shares_lately", "share_of_shares"),
    "you_mention": ("mentions", "mentions_lately"),
    "engages_you": ("shares_you", "mentions_you"),
    "circle": (
        *("named_with_you", "same_ties", "same_audience"),
        *("shared_by_friends", "shared_by_same_ties", "shared_by_same_words"),
    ),
    "alike": ("same_words", "same_entities"),
    "popular": ("times_shared", "times_mentioned", "written"),
}
CONTENT: dict[ReasonKind, tuple[str, ...]] = {
    "entity": ("own_entities", "entities_lately", "friends_entities"),
    "related": ("related_entities",),
    "category": ("categories",),
    "word": ("words", "words_lately", "words_shared"),
    "like_yours": ("theme", "latest_meaning", "meaning_shared"),
    "names": ("names_friend", "names_circle"),
}
POST: dict[ReasonKind, tuple[str, ...]] = {
    "form": ("length", "links", "hashtags", "handles", "quotes", "replies", "follows_own", "posts_that_day"),
    "trending": ("trending",),
}
PARTS = {"author": AUTHOR, "content": CONTENT, "post": POST}
UNSIGNED = frozenset({"written", "times_mentioned", *POST["form"]})
"""More of any other signal can only raise a score."""


def _log(values: Floats, unit: float = 1) -> Floats:
    """Linear below `unit`, logarithmic above."""
    return np.log1p(np.maximum(values, 0) / np.float32(unit))


def author_signals(interests: Interests, candidates: Candidates) -> Signals:
    """A value for each of `candidates.accounts`."""
    ties, circle, community = interests.ties, interests.circle, interests.community
    tied = np.full(len(candidates.accounts) + 1, -1)
    tied[ints([candidates.account_places.get(key, -1) for key in ties.rows])] = np.arange(len(ties.rows))
    tied, rows = tied[:-1], candidates.community_rows
    return {
        "shares": _log(ties.shares[tied], 0.5),
        "shares_lately": _log(ties.shares_lately[tied], 0.3),
        "share_of_shares": _log(ties.shares[tied] / (ties.shares.sum() + 2), 0.02),
        "mentions": _log(ties.mentions[tied], 0.5),
        "mentions_lately": _log(ties.mentions_lately[tied], 0.3),
        "shares_you": _log(circle.shares_you[rows], 0.5),
        "mentions_you": _log(circle.mentions_you[rows], 0.5),
        "named_with_you": _log(circle.named_with_you[rows], 0.2),
        "same_ties": _log(circle.same_ties[rows], 0.03),
        "same_audience": _log(circle.same_audience[rows], 0.03),
        "shared_by_friends": _log(circle.shared_by_friends[rows], 0.01),
        "shared_by_same_ties": _log(circle.shared_by_same_ties[rows], 0.01),
        "shared_by_same_words": _log(circle.shared_by_same_words[rows], 0.01),
        "same_words": _log(circle.same_words[rows], 0.1),
        "same_entities": _log(circle.same_entities[rows], 0.1),
        "times_shared": _log(community.times_shared[rows], 2),
        "times_mentioned": _log(community.times_mentioned[rows], 2),
        "written": _log(community.written[rows], 10),
    }


def term_profiles(interests: Interests, candidates: Candidates) -> dict[str, tuple[Table, Bag]]:
    """The signals that are a sum over a post's terms, and so can be traced back to them."""
    contents, history = candidates.contents, interests.history
    return {
        "own_entities": (contents.entities, interests.own_entities),
        "entities_lately": (contents.entities, interests.kept(history.entities_lately)),
        "friends_entities": (contents.entities, interests.friends_entities),
        "related_entities": (contents.entities, interests.related_entities),
        "categories": (contents.categories, history.categories),
        "words": (contents.words, history.words),
        "words_lately": (contents.words, history.words_lately),
        "words_shared": (contents.words, history.words_shared),
    }


def content_signals(interests: Interests, candidates: Candidates, authors: Signals) -> Signals:
    profiles = term_profiles(interests, candidates)
    signals = {name: _log(table.dot(bag), 0.05) for name, (table, bag) in profiles.items()}

    history, meanings = interests.history, candidates.meanings
    if history.themes.size and history.themes.shape[1] == meanings.shape[1]:
        cosines = np.vstack([history.themes, history.latest_meanings, history.meaning_shared]) @ meanings.T
        themes = len(history.themes)
        theme, latest, shared = cosines[:themes].max(axis=0), cosines[themes:-1].max(axis=0), cosines[-1]
    else:
        theme = latest = shared = np.zeros(len(candidates), np.float32)
    signals["theme"] = 4 * np.maximum(theme - np.float32(0.1), 0)
    signals["latest_meaning"] = 4 * np.maximum(latest - np.float32(0.1), 0)
    signals["meaning_shared"] = 8 * np.maximum(shared, 0)

    for name, closeness in named_closeness(authors).items():
        signals[name] = np.zeros(len(candidates), np.float32)
        np.maximum.at(signals[name], candidates.naming, closeness[candidates.named])
    return signals


def named_closeness(authors: Signals) -> Signals:
    return {
        "names_friend": np.maximum(authors["shares"], authors["mentions"]),
        "names_circle": (authors["same_ties"] + authors["named_with_you"]) / 2,
    }


def post_signals(candidates: Candidates) -> Signals:
    return {name: values[candidates.rows] for name, values in candidates.pool.form.signals.items()}
