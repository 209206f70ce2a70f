"""Entities are stored under their English titles, and shown under those of the subscriber's language."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bot.app import App
from engine.errors import InputError
from engine.knowledge.keys import ENGLISH, bare_title, display_name
from engine.reasons import Reason

if TYPE_CHECKING:
    from engine.knowledge.base import KnowledgeBase

Title = Callable[[str, str], str]
"""What to show for an entity's key and stored name."""


def titles_in(app: App, language: str) -> Title:
    knowledge = None if language == ENGLISH else app.part(_Opener).current()

    def title(key: str, name: str) -> str:
        # Any other name is the subscriber's own spelling.
        found = knowledge.title(key, language) if knowledge is not None and name == display_name(key) else None
        return bare_title(found) if found else name

    return title


def retitled(reasons: Iterable[Reason], title: Title) -> tuple[Reason, ...]:
    return tuple(
        replace(one, label=title(one.key, one.label)) if one.kind in ("entity", "related") else one for one in reasons
    )


class _Opener:
    """The knowledge base without the tagger, so that it can be had while a chat waits."""

    def __init__(self, app: App) -> None:
        self._folder = app.settings.knowledge_folder
        self._knowledge: KnowledgeBase | None = None

    def current(self) -> "KnowledgeBase | None":
        from engine.knowledge.base import KnowledgeBase

        try:
            if self._knowledge is None or self._knowledge.version != KnowledgeBase.version_in(self._folder):
                self._knowledge = KnowledgeBase.open(self._folder, missing_ok=True)
        except InputError:
            # The jobs that rank tell the operator.
            return None
        return self._knowledge
