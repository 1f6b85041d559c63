"""What can be told from the spelling of a gene ID."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

Kind = Literal[
    "Ensembl gene IDs",
    "Ensembl transcript IDs",
    "RefSeq IDs",
    "array probe IDs",
    "numbers (Entrez or probe IDs)",
    "gene symbols",
    "names of an unknown kind",
]

PAR_Y = "_PAR_Y"

# GENCODE's GRCh37 releases add a second version, as in ENSG00000223972.5_2.
_VERSIONED = re.compile(rf"(ENS[A-Z]*\d{{11}}|[NX][MR]_\d+)(?:\.\d+(?:_\d+)?)?(?:{PAR_Y})?")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "Ensembl gene IDs": re.compile(r"ENS[A-Z]*G\d{11}.*"),
    "Ensembl transcript IDs": re.compile(r"ENS[A-Z]*T\d{11}.*"),
    "array probe IDs": re.compile(r".*_(at|st)|ILMN_\d+|A_\d\d_P\d+"),
    "RefSeq IDs": re.compile(r"[NX][MR]_\d+.*"),
    "numbers (Entrez or probe IDs)": re.compile(r"\d+"),
    "gene symbols": re.compile(r"[A-Za-z][A-Za-z0-9.@-]{1,14}"),
}
_MONTH = "(?:jan|feb|mar|mär|mrz|mrt|mars|apr|sep|sept|set|oct|okt|ott|nov|dec|déc|dez|dic)"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}\.?(?:[-./ ]+\d{{2,4}})?|{_MONTH}[-/ ]\d\d"
    r"|\d{4}[-/]\d\d?[-/]\d\d?(?:[ T][\d:]+)?|\d\d?([-./])\d\d?\1\d{2,4}(?: [\d:]+)?",
    re.IGNORECASE,
)
_DAY_NUMBER = re.compile(r"3[5-9]\d{3}|4\d{4}")  # how Excel stores the dates from 1995 to 2036
_IDS_TO_POLL = 500


def stable_id(gene: str) -> str:
    """The ID without its version or `_PAR_Y`. Only accessions have versions: the symbol AC004556.3 stays whole."""
    gene = gene.strip()
    versioned = _VERSIONED.fullmatch(gene)
    return versioned[1] if versioned else gene


def kind_of(genes: Sequence[str]) -> Kind:
    """The kind of ID that most of these are."""
    polled = genes[:: max(1, len(genes) // _IDS_TO_POLL)]
    kinds = Counter(map(_kind_of_one, polled))
    return kinds.most_common(1)[0][0] if kinds else "names of an unknown kind"


def dates_among(genes: Sequence[str]) -> list[str]:
    """The IDs that a spreadsheet has turned into dates, sorted."""
    dates = set(filter(_DATE.fullmatch, genes))
    day_numbers = set(filter(_DAY_NUMBER.fullmatch, genes))
    if day_numbers and 2 * len(day_numbers) > sum(map(str.isdigit, genes)) and kind_of(genes) == "gene symbols":
        dates |= day_numbers
    return sorted(dates)


def _kind_of_one(gene: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(gene)), "names of an unknown kind")
