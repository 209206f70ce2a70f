"""What jobs keep in their process between units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.conversation.app import ChatApp

if TYPE_CHECKING:
    from bot.knowledge.keeper import KnowledgeKeeper


@dataclass(eq=False)
class JobsApp(ChatApp):
    knowledge_keeper: "Callable[[], KnowledgeKeeper]"
    interrupted_requests: set[int]
    """Those whose last attempt met a database outage, and so does not count. The database could not be told."""
