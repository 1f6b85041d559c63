"""The HGNC's table of human gene names, which ties symbols, their former spellings and other databases' IDs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from genejury.errors import InputError

# As the complete set, the custom downloads and BioMart spell them, in lower case and without punctuation.
_SYMBOL = re.compile(r"(approved)?symbol")
_IDS = re.compile(r"hgncid|ensembl(gene)?id.*|(entrez|ncbi)(gene)?id.*")
_ALIASES = re.compile(r"(prev|previous|alias)symbols?|synonyms")


@dataclass(frozen=True, kw_only=True, eq=False)
class Hgnc:
    """Names in upper case, each with the approved symbols of the genes that it may stand for."""

    official: Mapping[str, set[str]]
    """Approved symbols, and HGNC, Ensembl and Entrez IDs."""
    aliases: Mapping[str, set[str]]
    """Previous and alias symbols."""

    def candidates(self, name: str) -> set[str]:
        """The genes that a name may stand for. One gene's approved symbol is never taken as another's alias."""
        return self.official.get(name.upper()) or self.aliases.get(name.upper(), set())

    def is_official(self, name: str) -> bool:
        return name.upper() in self.official


def read_hgnc(path: str | PathLike[str]) -> Hgnc:
    """Read the HGNC's complete set, or a custom download, from genenames.org."""
    from genejury.reading.records import read_records

    header, rows = read_records(Path(path))
    columns = [re.sub(r"[^a-z]", "", name.lower()) for name in header]
    if not any(map(_SYMBOL.fullmatch, columns)):
        raise InputError(
            f"{Path(path).name} is not an HGNC table: it has no column 'symbol' or 'Approved symbol'. "
            "Use hgnc_complete_set.txt from genenames.org."
        )
    symbol_at, ids_at, aliases_at = (
        [position for position, column in enumerate(columns) if pattern.fullmatch(column)]
        for pattern in (_SYMBOL, _IDS, _ALIASES)
    )
    status_at = [position for position, column in enumerate(columns) if column == "status"]
    official, aliases = defaultdict(set), defaultdict(set)
    for row in rows:
        symbol = row[symbol_at[0]]
        if not symbol or any("withdrawn" in row[position].lower() for position in status_at):
            continue
        for name in _names(row, symbol_at + ids_at):
            official[name].add(symbol)
        for name in _names(row, aliases_at):
            aliases[name].add(symbol)
    return Hgnc(official=dict(official), aliases=dict(aliases))


def _names(row: list[str], positions: list[int]) -> Iterator[str]:
    for position in positions:
        yield from re.findall(r"[^|,\s](?:[^|,]*[^|,\s])?", row[position].upper())
