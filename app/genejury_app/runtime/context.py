"""What a running process holds, whether it serves requests, works in the background or runs one command."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from genejury_app.db.database import Database
from genejury_app.runtime.memory import MemoryBudget
from genejury_app.runtime.settings import Settings, load_settings


@dataclass
class Context:
    settings: Settings
    database: Database
    stopping: threading.Event = field(default_factory=threading.Event)
    """Set when background work should end."""
    memory: MemoryBudget = field(init=False)

    def __post_init__(self) -> None:
        self.memory = MemoryBudget(self.settings.memory_budget_bytes)


@contextmanager
def open_context(settings: Settings | None = None) -> Iterator[Context]:
    """Connect to the database and bring it up to date. Settings come from the environment unless given."""
    settings = settings or load_settings()
    with closing(Database(settings.database_url)) as database:
        database.migrate()
        yield Context(settings, database)
