"""What can be told from the spelling of a gene ID."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from genejury.data.genes.caching import RecentLists, remembered

Kind = Literal[
    "Ensembl gene IDs",
    "Ensembl transcript IDs",
    "RefSeq IDs",
    "transcript IDs",
    "array probe IDs",
    "numbers (Entrez or probe IDs)",
    "gene symbols",
    "names of an unknown kind",
]

PAR_Y = "_PAR_Y"
NO_ID = ("", "NA", "#N/A", "---", "?")
OTHER_TRANSCRIPT = r"uc\d{3}[a-z]{3}(\.\d+)?|TCONS_\d+|(CUFF|M?STRG)\.\d+\.\d+"
"""The IDs of UCSC, Cufflinks and StringTie."""

# GENCODE's GRCh37 releases add a second version, as in ENSG00000223972.5_2.
_VERSIONED = re.compile(rf"(ENS[A-Z]*\d{{11}}|[NX][MR]_\d+)(?:\.\d+(?:_\d+)?)?(?:{PAR_Y})?")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "Ensembl gene IDs": re.compile(r"ENS[A-Z]*G\d{11}.*"),
    "Ensembl transcript IDs": re.compile(r"ENS[A-Z]*T\d{11}.*"),
    "array probe IDs": re.compile(r".*_(at|st)|ILMN_\d+|A_\d\d_P\d+"),
    "RefSeq IDs": re.compile(r"[NX][MR]_\d+.*"),
    "transcript IDs": re.compile(OTHER_TRANSCRIPT),
    "numbers (Entrez or probe IDs)": re.compile(r"\d+"),
    "gene symbols": re.compile(r"[A-Za-z][A-Za-z0-9.@-]{1,14}"),
}
_MONTH = "(?:jan|feb|mar|mär|mrz|mrt|mars|apr|sep|sept|set|oct|okt|ott|nov|dec|déc|dez|dic)"
_DATE = re.compile(
    rf"\d\d?[-./ ]+{_MONTH}\.?(?:[-./ ]+\d{{2,4}})?|{_MONTH}[-/ ]\d\d"
    r"|\d{4}[-/]\d\d?[-/]\d\d?(?:[ T][\d:]+)?|\d\d?(?P<mark>[-./])\d\d?(?P=mark)\d{2,4}(?: [\d:]+)?",
    re.IGNORECASE,
)
_DAY_NUMBER = re.compile(r"3[5-9]\d{3}|4\d{4}")  # how Excel stores the dates from 1995 to 2036
_SUMMARIES = {
    *("N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"),
    *("no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"),  # HTSeq before 0.5.4
}
_IDS_TO_POLL = 500
_ENTREZ_SUFFIX = re.compile(r"\|\d+$| \(\d+\)$")  # TCGA's TP53|7157, and DepMap's TP53 (7157)
# Genes that nearly every panel has, and the large families. Any long list of symbols holds some; no list of samples.
_FAMILIAR = re.compile(
    r"A1BG|A2M|ACTB|ALK|B2M|BCL[26]|BRAF|BRCA[12]|EGFR|ERBB[234]|ESR1|GAPDH|KRAS|MKI67|MYCN?|PGR|PTEN|RB1|TP53"
    r"|(ZNF|RPL|RPS|KRT|TMEM|LINC|CCDC|CXCL|CDK|MMP|WNT|FGF|KIF|RAB|USP|ABC[A-G]|HOX[A-D]|FOX[A-Q]|CCN[A-E])\d+[A-Z]?"
    r"|(SLC|COL)\d+A\d+|C\d+ORF\d+|HLA[-.][A-Z0-9]+|(GENE|PROBE)[-_]?\d+X?|G\d{3,}"
    r"|(AKT|JAK|STAT|SOX|PAX|GATA|FGFR|NOTCH|MAPK|MUC|CASP|CDH|CDKN|IRF|SMAD|RUNX|TGFB)\d+[A-Z]?|S100[ABP]\d*"
    r"|CD(3[DEG]|8[AB]|79[AB]|274)|BIRC5|CDC20|GUSB|HPRT1|PIK3CA|TOP2A|UBE2C|VEGFA|VIM",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class GeneSet:
    """A model's genes, as much as reading a file needs to know of them."""

    capitals: frozenset[str]
    are_transcripts: bool


@partial(RecentLists, most=4)
def gene_set(genes: tuple[str, ...]) -> GeneSet:
    return GeneSet(frozenset(map(str.upper, genes)), is_transcripts(genes))


def stable_id(gene: str) -> str:
    """The ID without its version or `_PAR_Y`. Only accessions have versions: the symbol AC004556.3 stays whole."""
    gene = gene.strip()
    versioned = _VERSIONED.fullmatch(gene)
    return versioned[1] if versioned else gene


@remembered
def kind_of(genes: Sequence[str]) -> Kind:
    """The kind of ID that most of these are."""
    kinds = Counter(map(_kind_of_one, polled(genes)))
    return kinds.most_common(1)[0][0] if kinds else "names of an unknown kind"


@remembered
def look_like_genes(names: Sequence[str]) -> bool:
    """Whether these names are recognisably those of genes. Many that are will not be."""
    accessions = {"Ensembl gene IDs", "Ensembl transcript IDs", "RefSeq IDs", "array probe IDs"}
    return kind_of(names) in accessions or any(
        _FAMILIAR.fullmatch(_ENTREZ_SUFFIX.sub("", name)) for name in polled(names)
    )


@remembered
def mostly_match(names: Sequence[str], pattern: re.Pattern[str]) -> bool:
    some = polled(names)
    return 2 * sum(bool(pattern.fullmatch(name)) for name in some) > len(some)


def is_summary(name: str) -> bool:
    """Whether this is one of the rows in which STAR and HTSeq count the reads that belong to no gene."""
    return name in _SUMMARIES or name[:2] == "__"


@remembered
def summaries_among(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(is_summary, names))


@remembered
def occurs_among(names: Sequence[str], name: str) -> bool:
    return name in names


@remembered
def count_distinct(names: Sequence[str]) -> int:
    return len(set(names))


def is_transcripts(names: Sequence[str]) -> bool:
    return kind_of(names) in {"Ensembl transcript IDs", "RefSeq IDs", "transcript IDs"}


@remembered
def count_among(names: Sequence[str], genes: GeneSet) -> int:
    """How many of the genes are among the names, whatever their case or version."""
    return len(genes.capitals.intersection(map(str.upper, map(stable_id, names))))


def polled(names: Sequence[str]) -> Sequence[str]:
    return names[:: max(1, len(names) // _IDS_TO_POLL)]


def dates_among(genes: Sequence[str]) -> list[str]:
    """The IDs that a spreadsheet has turned into dates, sorted."""
    dates = set(filter(_DATE.fullmatch, genes))
    day_numbers = set(filter(_DAY_NUMBER.fullmatch, genes))
    if day_numbers and 2 * len(day_numbers) > sum(map(str.isdigit, genes)) and kind_of(genes) == "gene symbols":
        dates |= day_numbers
    return sorted(dates)


def _kind_of_one(gene: str) -> Kind:
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(gene)), "names of an unknown kind")
