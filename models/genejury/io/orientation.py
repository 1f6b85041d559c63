"""Decide whether a table's rows are genes or samples."""

import re
from collections.abc import Sequence

from genejury.data.genes.ids import look_like_genes, polled
from genejury.errors import InputError, listed
from genejury.io.context import Context
from genejury.io.headings import names_genes, names_patients, names_samples
from genejury.io.options import Orientation

_SAMPLE = re.compile(
    r"(GSM|[SED]R[RXS])\d+.*|(TCGA|GTEX|TARGET)[-.].+|.*\.(bam|cel|rcc)(\.gz)?"
    r"|(s|p|pt|sample|patient|case|cell|tumou?r|normal|control|ctrl|rep)[-_. ]?\d+[a-z]?([-_.]\w+)?",
    re.IGNORECASE,
)
_MANY_GENES = 500


def find_orientation(rows: Sequence[str], columns: Sequence[str], corner: str, context: Context) -> Orientation:
    """Weigh the signs for genes in rows against those for genes in columns.

    No sign decides alone: UCSC Xena heads its genes 'sample', and cBioPortal may have more samples than genes.
    """
    if context.options.orientation:
        return context.options.orientation
    heading = 3 * names_genes(corner) - 2 * (len(columns) > 1 and (names_samples(corner) or names_patients(corner)))
    weight = heading + _gene_signs(rows, columns, context) - _gene_signs(columns, rows, context)
    # A profile has more than one gene, and even a few of the model's genes tip the balance.
    weight = weight or (len(columns) == 1) - (len(rows) == 1)
    weight = weight or context.count_model_genes(rows) - context.count_model_genes(columns)
    if not weight:
        raise InputError(
            f"It is unclear whether the genes are the rows ({listed(rows, most=3)}) or the columns "
            f"({listed(columns, most=3)}). State the orientation (--orientation genes-in-rows or samples-in-rows)."
        )
    return "genes-in-rows" if weight > 0 else "samples-in-rows"


def _gene_signs(ids: Sequence[str], across: Sequence[str], context: Context) -> int:
    some = polled(ids)
    in_model = context.count_model_genes(ids)
    # Numbered samples can equal a few numbered genes by chance, so much of one list must be in the other.
    fits_model = context.model is not None and 2 * in_model > min(len(ids), len(context.model.genes))
    symbols = [name for name in some if context.hgnc and not name.isdigit() and context.hgnc.candidates(name)]
    return (
        10 * fits_model
        + 3 * (look_like_genes(ids) or 2 * len(symbols) > len(some))
        - 2 * (2 * sum(bool(_SAMPLE.fullmatch(name)) for name in some) > len(some))
        + 2 * (len(ids) >= max(_MANY_GENES, 4 * len(across)))
    )
