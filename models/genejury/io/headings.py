"""What the name of a row or a column says about it."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from genejury.data.genes.caching import remembered
from genejury.data.units import LOG_UNITS, Unit
from genejury.io.numbers import is_numberish

_TAIL = "(stable)?(ids?|names?|symbols?|identifier|accession|number|no){0,2}(version)?"
_GENE = re.compile(
    rf"((hugo|hgnc|entrez|ensembl|ncbi|refseq)(gene|transcript)?|genes?|probes?(set)?|transcripts?|features?){_TAIL}"
    r"|symbol|idref|(target|tracking|clone|spot)id|compositeelementref"
)
_TRANSCRIPT = re.compile(r"(ensembl)?(transcript|isoform|tx)(stable)?(id|name)?(version)?|tname")
_SAMPLE = re.compile(rf"(samples?|specimens?|(tumou?r)?(sample)?barcode|geoaccession|sampletitle){_TAIL}")
_PATIENT = re.compile(
    rf"(patients?|subject|donor|individual|participant){_TAIL}|case(submitter)?id|(person|pt|pat)(id|no|number)"
    r"|(patient)?(mrn|medicalrecord|hospital(?=n)|nhs(?=n)|chi(?=n))(number|no|id)?|u?subjid|pid|bcrpatient(barcode|uuid)"
)
_NEUTRAL = re.compile(r"id|names?|identifier|accession|index|rownames?|unnamed0|hybridizationref")
_IDS = re.compile("|".join(pattern.pattern for pattern in (_GENE, _SAMPLE, _PATIENT, _NEUTRAL)))
_ABOUT_GENES = (
    r"(gene|transcript|exon|eff|effective)?(length|(bio)?type|description|desc|title|chr|start|end|strand)(bp|kb)?"
    r"|chrom(osome)?(name)?|seqnames?|(start|end)position|stop|width|locus|cytoband|(percent(age)?)?gccontent|gweight"
    r"|notes?|comments?|annotation.*|alias(es)?|copies|coverage|(abs)?call|samplesabovethreshold|.*(beadstderr|avgnbeads)"
)
_STATISTICS = (
    r"(log2?fc|(log2?)?foldchange|basemean).*|.*pval(ue)?s?|padj|qval(ue)?|fdr|aveexpr|lfcse|stat|logcpm"
    r"|(grand|row|column)?(totals?|sum)|(row)?means?|average|avg|median|st(d|andard)?(dev|deviation|err|error)|variance"
)
_ABOUT_SAMPLES = (
    r"labels?|class(es)?|target|(sub|tumou?r|cancer)?type|diagnosis|group|condition|phenotype|tissue|batch|age|sex"
    r"|gender|grade|stage|units?|eweight|librarysize|total(counts|reads)"
)
_ANNOTATION = re.compile(f"{_ABOUT_GENES}|{_STATISTICS}|{_ABOUT_SAMPLES}")
_NO_SAMPLE = re.compile(f"{_ABOUT_GENES}|{_STATISTICS}|eweight")
_DOUBTFUL_SAMPLE = re.compile(r"gc|max|min|sd|cv|rank|score|(mean|average|median)[_ .].+|.+[_ .]mean", re.IGNORECASE)
# Too short to tell from a sample's name, except beside other statistics.
_SHORT_STATISTICS = frozenset({"t", "B", "F", "LR", "FC"})
_MEASURES: dict[str, Unit | None] = {
    **dict.fromkeys(["count", "counts", "rawcount", "rawcounts", "readcount", "readcounts", "reads"], "counts"),
    **dict.fromkeys(["numreads", "totalcounts", "estcounts", "expectedcount", "unstranded"], "counts"),
    **dict.fromkeys(["strandedfirst", "strandedsecond", "firststrand", "secondstrand", "forward", "reverse"], "counts"),
    **dict.fromkeys(["tpm", "tpmunstranded"], "tpm"),
    **dict.fromkeys(["fpkm", "rpkm", "fpkmunstranded", "fpkmuqunstranded"], "fpkm"),
    **dict.fromkeys(["cpm", "rpm", "readspermillionmirnamapped"], "cpm"),
    **dict.fromkeys(["value", "values", "expression", "signal", "scaledestimate", "abundance", "raw"], None),
}
_RESCALED = r"log(?:2|10)?|ln|norm(?:ali[sz]ed)?|scaled|vst|rlog|tmm|avg"
_MEASURE = re.compile(rf"(?P<rescaled>(?:{_RESCALED})+)?(?P<name>{'|'.join(_MEASURES)})(?(rescaled)1?)")
# The measures that are distinct enough to be recognised inside a heading, as in `S1_FPKM` or `log2.TPM.S1`.
_MEASURE_WORD = re.compile(r"counts?|numreads|tpm|[fr]pkm|cpm|signal|raw(?= |$)")
_IN_HEADING = rf"(?:(?:{_RESCALED}|raw|read|total|expected|est)[\W_]*)*(?:{_MEASURE_WORD.pattern})(?: ?\+ ?1)?[)\]]*"
_SAMPLE_AND_MEASURE = (
    re.compile(rf"(?P<sample>.+?)[\W_]+(?P<measure>{_IN_HEADING})", re.IGNORECASE),
    re.compile(rf"(?P<measure>{_IN_HEADING})[\W_]+(?P<sample>.+)", re.IGNORECASE),
)
_VERSION_WORD = re.compile(rf"{_RESCALED}|raw|zscores?")
_SPECIMEN_WORDS = {"norm", "ln"}  # `P1_norm` may be normal tissue, and `P1_LN` a lymph node.
_PUNCTUATION = re.compile(r"[\W_]+")
_COMMENT = re.compile(r"#[#\s]|!")


def as_text(names: Iterable[object]) -> tuple[str, ...]:
    """IDs or labels as a file would spell them. A missing one becomes empty."""
    import pandas as pd

    def spell(name: object) -> str:
        if name is None or name is pd.NA or name is pd.NaT:
            return ""
        # pandas turns whole numbers into floats as soon as one is missing.
        if isinstance(name, float | np.floating):
            return "" if np.isnan(name) else str(name).removesuffix(".0")
        return name.decode(errors="replace") if isinstance(name, bytes) else str(name)

    return tuple([name.strip() if isinstance(name, str) else spell(name) for name in names])


def bare(name: str) -> str:
    """The name in lower case, without spaces or punctuation."""
    return _PUNCTUATION.sub("", name.casefold())


def names_genes(name: str) -> bool:
    return bool(_GENE.fullmatch(bare(name)))


def names_transcripts(name: str) -> bool:
    return bool(_TRANSCRIPT.fullmatch(bare(name)))


def names_samples(name: str) -> bool:
    return bool(_SAMPLE.fullmatch(bare(name)))


def names_patients(name: str) -> bool:
    return bool(_PATIENT.fullmatch(bare(name)))


def heads_ids(name: str) -> bool:
    return bool(_IDS.fullmatch(bare(name)))


def is_annotation(name: str) -> bool:
    """Whether the name is that of a fact about genes or samples, or of a statistic, and so neither's own."""
    # Most IDs end in a digit or are a probe's, which spares a long list of them the patterns.
    return not name.removesuffix("_at")[-1:].isdigit() and bool(_ANNOTATION.fullmatch(bare(name)))


def describes_samples(name: str) -> bool:
    """Whether the name is that of a fact about samples. Among the samples themselves, it may well be one's own."""
    return is_annotation(name) and not _NO_SAMPLE.fullmatch(bare(name))


@remembered
def annotations_among(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(filter(is_annotation, names))


def headings_of_annotations(names: Sequence[str]) -> set[str]:
    found = set(annotations_among(names))
    from_a_test = any(bare(name) in {"logfc", "log2fc"} for name in found)
    return found | _SHORT_STATISTICS.intersection(names) if from_a_test else found


def is_measure(name: str) -> bool:
    """Whether the name says what was measured, and not on which sample."""
    return bool(_MEASURE.fullmatch(bare(name)))


def unfit_for_a_sample(name: str) -> bool:
    """Whether the name could be a gene's, but as a sample's suggests that a column was misunderstood."""
    return is_measure(name) or bool(_DOUBTFUL_SAMPLE.fullmatch(name.strip()))


def versions_of_one_sample(names: Sequence[str]) -> list[str]:
    """Two names that differ only in how the values were scaled, such as `S1` and `S1_log2`, if there are any."""
    seen: dict[tuple[str, ...], tuple[str, set[str]]] = {}
    for name in names:
        words = _PUNCTUATION.split(name.casefold())
        scalings = set(filter(_VERSION_WORD.fullmatch, words))
        other, theirs = seen.setdefault(tuple(word for word in words if word not in scalings), (name, scalings))
        if (scalings ^ theirs) - _SPECIMEN_WORDS:
            return [other, name]
    return []


def mentions_a_measure(text: str) -> bool:
    return bool(_MEASURE_WORD.search(text.lower()))


def split_heading(name: str) -> tuple[str, str]:
    """The sample and the measure in a heading such as `S1_fpkm` or `TPM.S1`. The measure is empty if there is none."""
    if not mentions_a_measure(name):
        return name, ""
    if is_measure(name):
        return "", name
    found = next(filter(None, (pattern.fullmatch(name) for pattern in _SAMPLE_AND_MEASURE)), None)
    return (found["sample"], found["measure"]) if found else (name, "")


def unit_in(heading: str) -> Unit | None:
    """The unit that a heading states: as its measure, or as a word such as TPM that can mean nothing else."""
    if measure := split_heading(heading)[1]:
        return unit_of(measure)
    words = _PUNCTUATION.split(heading.casefold())
    plain = not any(re.fullmatch(_RESCALED, word) for word in words)
    return next((_MEASURES[word] for word in words if plain and word in {"tpm", "fpkm", "rpkm"}), None)


def unit_of(measure: str) -> Unit | None:
    """The unit that a measure's name states. Normalised counts, or logs to another base, state none."""
    if not (found := _MEASURE.fullmatch(bare(measure))) or not (unit := _MEASURES[found["name"]]):
        return None
    return {None: unit, "log2": LOG_UNITS[unit]}.get(found["rescaled"])


def is_comment(cells: Sequence[str]) -> bool:
    """A header may start with `#` too, and so may the row of a sample named `#1`."""
    if not cells[0].startswith(("#", "!")):
        return False
    first, *rest = cells
    if any(rest) and heads_ids(first) and ":" not in first:
        return False
    if first == "#":
        return not any(map(heads_ids, rest))
    return bool(_COMMENT.match(first)) or not any(map(is_numberish, rest))


def resembles(name: str, others: Sequence[str]) -> bool:
    """Whether the name is one of a numbered series with any of the others."""
    series = re.sub(r"\d+", "0", name)
    return "0" in series and any(re.sub(r"\d+", "0", other) == series for other in others)
