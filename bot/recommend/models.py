"""The knowledge base and annotator that this process works with."""

from dataclasses import dataclass

from bot.app import App
from engine.entities.annotator import Annotator
from engine.knowledge.base import KnowledgeBase
from storage import annotations


@dataclass(frozen=True)
class Models:
    knowledge: KnowledgeBase
    annotator: Annotator


def models(app: App) -> Models:
    """Loaded on first use and again after a new knowledge base is swapped in. Call it outside a transaction."""
    return app.part(_Loader).current()


class _Loader:
    def __init__(self, app: App) -> None:
        self._app = app
        self._loaded: tuple[str | None, Models] | None = None

    def current(self) -> Models:
        folder = self._app.settings.knowledge_folder
        on_disk = KnowledgeBase.version_in(folder)
        if self._loaded is None or self._loaded[0] != on_disk:
            knowledge = KnowledgeBase.open(folder, missing_ok=True)
            annotator = Annotator(knowledge)
            with self._app.db.begin() as connection:
                annotations.register(connection, annotator.version, annotator.vector_version, self._app.now())
            self._loaded = on_disk, Models(knowledge, annotator)
        return self._loaded[1]
