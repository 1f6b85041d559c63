"""Read the tables that tie a gene to its other names, its transcripts and its length."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import filterfalse, islice
from os import PathLike

import numpy as np

from genejury.data.genes import Hgnc, Tx2Gene
from genejury.data.genes.ids import is_transcripts, kind_of, stable_id
from genejury.data.profiles import GeneLengths
from genejury.errors import InputError
from genejury.io.headings import bare, names_genes, names_transcripts
from genejury.io.matrix import name_columns
from genejury.io.numbers import infer_notation, is_missing
from genejury.io.tables import open_table
from genejury.io.tables.base import Row, filled

# As the complete set, the custom downloads and BioMart spell them, in lower case and without punctuation.
_SYMBOL = re.compile(r"(approved)?symbol")
_IDS = re.compile(r"(hgnc|source)id|ensembl(gene)?id.*|(entrez|ncbi)(gene)?id.*")
_ALIASES = re.compile(r"(prev|previous|alias)symbols?|synonyms")
_STATUS = re.compile(r"status")
_GENE = re.compile(r"(ensembl|hgnc|external)?gene(stable)?(id|name|symbol)?|(hgnc)?symbol|name|id")
_LENGTHS = [re.compile(r"(gene|exonic|exon)length"), re.compile(r"(effective)?length(bp)?")]  # the better one first
_ROWS_TO_SEARCH = 10


def read_hgnc(path: str | PathLike[str]) -> Hgnc:
    """Read the HGNC's table of gene names, with which genes are matched under aliases and other IDs.

    Parameters
    ----------
    path : path
        The complete set, or a custom download, from genenames.org.

    Returns
    -------
    Hgnc
        For the `hgnc` option of `read`, `train` and `Model.predict`.

    Examples
    --------
    >>> pd.DataFrame({"symbol": ["KMT2A"], "prev_symbol": ["MLL"]}).to_csv("hgnc.csv", index=False)
    >>> genejury.read_hgnc("hgnc.csv").aliases
    {'MLL': {'KMT2A'}}
    """
    with open_table(path) as table:
        rows = table.rows()
        header = next((row for row in islice(rows, _ROWS_TO_SEARCH) if _columns(row, _SYMBOL)), None)
        if header is None:
            raise InputError(
                "This is not an HGNC table: it has no column 'symbol' or 'Approved symbol'. "
                "Use hgnc_complete_set.txt from genenames.org."
            )
        symbol_at, ids_at, aliases_at, status_at = (
            _columns(header, kind) for kind in (_SYMBOL, _IDS, _ALIASES, _STATUS)
        )
        official, aliases = defaultdict(set), defaultdict(set)
        for row in rows:
            symbol = row.cell(symbol_at[0])
            if symbol and not any("WITHDRAWN" in status for status in _names(row, status_at)):
                for name in _names(row, symbol_at + ids_at):
                    official[name].add(symbol)
                for name in _names(row, aliases_at):
                    aliases[name].add(symbol)
    return Hgnc(official=dict(official), aliases=dict(aliases))


def read_tx2gene(path: str | PathLike[str]) -> Tx2Gene:
    """Read a table that gives each transcript's gene, with which transcripts are summed to genes.

    Parameters
    ----------
    path : path
        A column of transcript IDs, one of gene IDs and maybe one of symbols. Without a header, as tximport and
        nf-core write it, they must be in that order.

    Returns
    -------
    Tx2Gene
        For the `tx2gene` option of `read` and `read_expression`.

    Examples
    --------
    >>> pd.DataFrame({"tx": ["ENST00000269305"], "gene_id": ["ENSG00000141510"]}).to_csv("tx2gene.csv", index=False)
    >>> quant = genejury.NamedFile("run.csv", b"transcript,S1,S2\\nENST00000269305,40,7\\n")
    >>> genejury.read(quant, tx2gene=genejury.read_tx2gene("tx2gene.csv")).genes
    ('ENSG00000141510',)
    """
    with open_table(path) as table:
        transcript, gene, symbol = _tx2gene_columns(table.head)
        genes = {
            stable_id(row.cell(transcript)): (stable_id(row.cell(gene)), row.cell(symbol))
            for row in table.rows()
            if not is_missing(row.cell(gene))
        }
    return Tx2Gene(genes)


def _tx2gene_columns(top: list[Row]) -> tuple[int, int, int]:
    """The columns of transcripts, genes and symbols. A column's content counts for more than its heading."""
    top = [row for row in top if filled(row.cells) > filled(top[len(top) // 2].cells) // 2]  # Titles are narrower.
    names = dict(enumerate(top[0].cells))
    cells = {column: [row.cell(column) for row in top[1:]] for column in names}
    transcripts = [at for at in names if is_transcripts(cells[at])] + [
        at for at in names if names_transcripts(names[at])
    ]
    if not transcripts or len(names) < 2:
        raise InputError("This is not a table of transcripts and their genes. Head its columns 'tx' and 'gene_id'.")
    others = [column for column in names if column not in transcripts]
    ensembl = [column for column in others if kind_of(cells[column]) == "Ensembl gene IDs"]
    gene = [*ensembl, *(column for column in others if names_genes(names[column])), *others, transcripts[-1]][0]
    unheaded = [column for column in others if column > gene and kind_of(cells[column]) == "gene symbols"]
    return transcripts[0], gene, [*name_columns(names), *(() if names_genes(names[gene]) else unheaded), gene][0]


def read_gene_lengths(path: str | PathLike[str]) -> GeneLengths:
    """Read a table of gene lengths, with which a model converts between read counts and TPM or FPKM.

    Parameters
    ----------
    path : path
        A table with a column `length` or `gene_length`, and one or more of `gene`, `gene_id`, `gene_name` and
        `symbol`. The length is that of the exons, in bases. A gene that is listed twice gets the greater.

    Returns
    -------
    GeneLengths
        For the `gene_lengths` of `Model.predict`.

    Examples
    --------
    >>> pd.DataFrame({"gene": ["TP53"], "length": [2512]}).to_csv("lengths.csv", index=False)
    >>> genejury.read_gene_lengths("lengths.csv").genes
    ('TP53',)
    """
    with open_table(path) as table:
        rows = table.rows()
        for header in islice(rows, _ROWS_TO_SEARCH):
            genes_at, length_at = _columns(header, _GENE), [at for kind in _LENGTHS for at in _columns(header, kind)]
            if genes_at and length_at:
                break
        else:
            raise InputError("This is not a table of gene lengths: it needs the columns 'gene' and 'length'.")
        given = [row for row in rows if not is_missing(row.cell(length_at[0]))]
        notation = infer_notation([row.cell(length_at[0]) for row in given], usual=table.usual_decimal)
        lengths: dict[str, float] = {}
        for row in given:
            length = notation.parse(cell := row.cell(length_at[0]))
            if length is None or not 0 <= length < np.inf:
                raise InputError(f"Line {row.line} has the length {cell[:20]!r}. Give a number of bases.")
            for gene in filter(None, map(row.cell, genes_at)):
                lengths[gene] = max(length, lengths.get(gene, 0.0))
        if not lengths:
            raise InputError("The table has a header, but no lengths.")
    return GeneLengths(genes=tuple(lengths), gene_lengths=np.array(list(lengths.values())))


def read_gene_names(path: str | PathLike[str]) -> dict[str, str]:
    """Read a table of the names under which genes are shown in rules, evidence and reports.

    Parameters
    ----------
    path : path
        A table with a header. The names are taken from its column of symbols, or else of descriptions, and the IDs
        from the first other column. Without such headings, the IDs come first and the names second.

    Returns
    -------
    dict
        Names by ID, for the `gene_names` of `train`.

    Examples
    --------
    >>> pd.DataFrame({"probe": ["X95735_at"], "description": ["Zyxin"]}).to_csv("names.csv", index=False)
    >>> genejury.read_gene_names("names.csv")
    {'X95735_at': 'Zyxin'}
    """
    with open_table(path) as table:
        rows = [row for row in table.rows() if filled(row.cells) > 1]
        if len(rows) < 2:
            raise InputError("This is not a table of gene names: it needs a column of IDs and one of names.")
        headings = {
            column: heading for column, heading in enumerate(rows[0].cells) if any(r.cell(column) for r in rows)
        }
        named = name_columns(headings)
        ids = next((column for column in headings if column not in named), min(headings))
        columns = [column for column in named or headings if column != ids]
        names = {row.cell(ids): next(filterfalse(is_missing, map(row.cell, columns)), "") for row in rows[1:]}
    return {gene: name for gene, name in names.items() if name}


def _columns(header: Row, kind: re.Pattern[str]) -> list[int]:
    return [column for column, name in enumerate(header.cells) if kind.fullmatch(bare(name))]


def _names(row: Row, columns: list[int]) -> Iterator[str]:
    for column in columns:
        names = row.cell(column).upper().replace(",", "|").split("|")
        yield from (name for name in map(str.strip, names) if not is_missing(name))
