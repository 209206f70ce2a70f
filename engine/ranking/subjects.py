"""Giving a post's hashed terms their names back, to explain its score."""

from engine.annotations import AnnotatedPost
from engine.interests.sparse import Floats, Ints, term_ids
from engine.interests.terms import words
from engine.interests.wikipedia import Wikipedia
from engine.reasons import Reason, ReasonKind

Subject = tuple[ReasonKind, str, str]


class Subjects:
    """One post's entities, categories and words. A word within a name is credited to that name's entity."""

    def __init__(self, item: AnnotatedPost, wikipedia: Wikipedia) -> None:
        mentions, content = item.annotation.mentions, item.post.content
        entities: dict[str, Subject] = {m.key: ("entity", m.key, m.name) for m in mentions}
        plain: dict[str, Subject] = {word: ("word", word, word) for word in words(content)}
        named: dict[ReasonKind, dict[str, Subject]] = {
            "entity": entities,
            "related": {m.key: ("related", m.key, m.name) for m in mentions},
            "category": {n: ("category", n, n) for key in entities for n in wikipedia.categories(key).names},
            "word": plain | {word: entities[m.key] for m in mentions for word in words(content[m.start : m.end])},
        }
        self._subjects = {
            kind: dict(zip(term_ids(subjects).tolist(), subjects.values(), strict=True))
            for kind, subjects in named.items()
        }

    def reasons(self, kind: ReasonKind, ids: Ints, amounts: Floats) -> list[Reason]:
        found = [self._subjects[kind].get(term, (kind, "", "")) for term in ids.tolist()]
        return [Reason(s[0], amount, *s[1:]) for s, amount in zip(found, amounts.tolist(), strict=True) if amount]
