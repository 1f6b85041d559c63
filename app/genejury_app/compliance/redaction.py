"""Takes identifiers out of the records that stay: another case's comment, a run's notes, a training's findings."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from genejury_app.audit.service import ERASED
from genejury_app.cases.tables import (
    accepted_controls,
    controls,
    inbox_files,
    orders,
    parcels,
    profiles,
    releases,
    result_states,
)
from genejury_app.cohorts.tables import cohorts
from genejury_app.db.database import Database
from genejury_app.lims.tables import deliveries, destinations
from genejury_app.predictions.tables import predictions, runs
from genejury_app.training.tables import trainings

_TOO_SHORT_FOR_PROSE = re.compile(r".{1,2}|\d{3}")

# The columns that can quote an identifier. Of a JSON document, only the text under the keys that are named.
# The tests fail if a table is neither here nor known to be safe.
FREE_TEXT: dict[sa.Table, dict[str, set[str] | None]] = {
    predictions: {"document": {"notes", "file"}, "input_notes": None},
    result_states: {"reason": None},
    runs: {"name": None, "files": None, "notes": None},
    orders: {"problem": None},
    profiles: {"source": None},
    parcels: {"name": None},
    inbox_files: {"problem": None},
    releases: {"document": {"comment", "reason"}},
    controls: {"sample": None},
    accepted_controls: {"reason": None},
    deliveries: {"problem": None, "reason": None},
    destinations: {"poll_problem": None},
    cohorts: {"name": None, "obstacle": None, "warnings": None, "findings": {"samples", "sample", "notes"}},
    trainings: {"error": None, "warnings": None, "findings": {"samples", "sample", "notes"}},
}


@dataclass(frozen=True)
class Identifiers:
    """Finds identifiers in text, in any letter case, where no letter or digit adjoins them.

    One or two characters, or three digits, are common in any text. So they count only where they are quoted, stand
    alone or name a file.
    """

    names: frozenset[str]
    spared: frozenset[str] = frozenset()
    """Other records' IDs that contain one of the names, as `A-1-2` contains `A-1`. They are left whole."""

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        names = sorted(filter(None, self.names | self.spared), key=len, reverse=True)
        long = "|".join(re.escape(name) for name in names if not _TOO_SHORT_FOR_PROSE.fullmatch(name)) or "(?!)"
        short = "|".join(re.escape(name) for name in names if _TOO_SHORT_FOR_PROSE.fullmatch(name)) or "(?!)"
        return re.compile(rf"(?<![^\W_])(?:{long})(?![^\W_])|(?<![^'\"])(?:{short})(?=['\"]|\.[a-z]|\Z)", re.IGNORECASE)

    @cached_property
    def _spared_in_any_case(self) -> set[str]:
        return {name.lower() for name in self.spared} - {name.lower() for name in self.names}

    def _replace(self, match: re.Match[str]) -> str:
        return match[0] if match[0] in self.spared or match[0].lower() in self._spared_in_any_case else ERASED

    def occur_in(self, content: Any) -> bool:
        """`content` is text, or anything that JSON can hold."""
        return bool(self.redact(content) != content)

    def redact(self, content: Any, keys: Collection[str] | None = None) -> Any:
        """The content without the identifiers. With `keys`, only what lies under one of them is changed."""
        match content:
            case str() if keys is None:
                return self._pattern.sub(self._replace, content)
            case list():
                return [self.redact(each, keys) for each in content]
            case dict():
                return {key: self.redact(each, None if key in (keys or ()) else keys) for key, each in content.items()}
            case _:
                return content


def find_mentions(
    connection: sa.Connection, identifiers: Identifiers, key: Iterable[sa.Column[Any]], *columns: sa.Column[Any]
) -> list[tuple[Any, ...]]:
    """The `key` of each row that has an identifier in one of the columns."""
    key = list(key)
    query = sa.select(*key, *columns).where(sa.or_(*(column.is_not(None) for column in columns)))
    rows = connection.execute(query.execution_options(yield_per=500))
    return [tuple(row[: len(key)]) for row in rows if identifiers.occur_in(list(row[len(key) :]))]


def redact_everywhere(database: Database, identifiers: Identifiers, run_ids: Collection[str]) -> None:
    """The search runs beside other work. Only the rows that it finds are changed, each in a short transaction."""
    for table, columns in FREE_TEXT.items():
        [key] = table.primary_key
        query = sa.select(key, *(table.c[name] for name in columns))
        if table is predictions:  # Only a sample of the same upload can be named. Older results have no run.
            query = query.where(predictions.c.run.in_(run_ids) | predictions.c.run.is_(None))
        with database.read() as connection:
            rows = connection.execute(query.execution_options(yield_per=500)).mappings()
            found = [row[key] for row in rows if _changes(identifiers, table, row)]
        for name in found:
            with database.write() as connection:
                row = connection.execute(query.where(key == name)).mappings().first()
                if row and (changes := _changes(identifiers, table, row)):
                    connection.execute(table.update().where(key == name).values(changes))


def _changes(identifiers: Identifiers, table: sa.Table, row: sa.RowMapping) -> dict[str, Any]:
    changes = {}
    for name, keys in FREE_TEXT[table].items():
        is_encoded = keys is not None and isinstance(row[name], str)
        content = json.loads(row[name]) if is_encoded else row[name]
        if (redacted := identifiers.redact(content, keys)) != content:
            changes[name] = json.dumps(redacted, ensure_ascii=False, separators=(",", ":")) if is_encoded else redacted
    return changes
