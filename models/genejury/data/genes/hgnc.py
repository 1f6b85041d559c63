"""The HGNC's table of human gene names, which ties symbols, their former spellings and other databases' IDs."""

from collections.abc import Mapping
from dataclasses import dataclass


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
