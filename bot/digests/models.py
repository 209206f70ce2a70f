"""The knowledge base and annotator that this process works with."""

from dataclasses import dataclass

from bot import alerts
from bot.app import App
from engine.entities.annotator import Annotator
from engine.errors import InputError
from engine.knowledge.base import KnowledgeBase
from storage.content import annotations

_ALERT = "knowledge:unusable"


@dataclass(frozen=True)
class Models:
    knowledge: KnowledgeBase
    annotator: Annotator


class ModelLoader:
    def __init__(self, app: App) -> None:
        self._app = app
        self._loaded: Models | None = None
        self._version: str | None = None

    def current(self) -> Models:
        folder = self._app.settings.knowledge_folder
        try:
            on_disk = KnowledgeBase.version_in(folder)
            if self._loaded is None or self._version != on_disk:
                self._loaded, self._version = self._load(KnowledgeBase.open(folder, missing_ok=True)), on_disk
                alerts.clear(self._app, _ALERT)
        except InputError as error:
            alerts.alert(self._app, _ALERT, f"The knowledge base cannot be used, and digests go on without it. {error}")
            self._loaded = self._loaded or self._load(KnowledgeBase.empty())
        return self._loaded

    def _load(self, knowledge: KnowledgeBase) -> Models:
        annotator = Annotator(knowledge)
        with self._app.db.begin() as connection:
            annotations.register(connection, annotator.version, annotator.vector_version, self._app.now())
        return Models(knowledge, annotator)
