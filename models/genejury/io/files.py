"""Read one expression file, in whichever format its content shows it to be."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from genejury.data.genes.ids import look_like_genes
from genejury.data.genes.memory import remembered
from genejury.data.profiles import Reading, check_reading
from genejury.errors import InputError
from genejury.io.context import Context
from genejury.io.folders import sample_id_of, telling_name
from genejury.io.formats.cls import is_cls
from genejury.io.formats.genepattern import is_gct, is_res, read_gct, read_res
from genejury.io.formats.geo import is_geo, read_geo
from genejury.io.formats.h5ad import read_h5ad
from genejury.io.formats.rcc import is_rcc, read_rcc
from genejury.io.formats.table import read_table
from genejury.io.grids.containers import HDF5, first_bytes, open_grid
from genejury.io.grids.grid import Row, head
from genejury.io.headings import names_genes
from genejury.io.limits import check_size
from genejury.io.numbers import is_numberish
from genejury.io.soundness import check_decoded

_MOST_REPEATED = 0.9


def read_file(path: Path, context: Context) -> Reading:
    reading = read_h5ad(path, context) if first_bytes(path).startswith(HDF5) else _read_cells(path, context)
    if not reading.values.size:
        raise InputError(f"There are no expression values: {len(reading.samples)} samples, {len(reading.genes)} genes.")
    check_size(samples=len(reading.samples), genes=len(reading.genes))
    _check_not_stacked(reading)
    check_decoded(reading.samples + reading.genes)
    if reading.samples == ("",):
        note = "The file names no sample, so the ID is the name of the file or its folder."
        if context.options.sample_id:
            reading = replace(reading, samples=(context.options.sample_id,))
        elif sample_id := sample_id_of(path):
            reading = replace(reading, samples=(sample_id,)).with_notes(note)
        else:
            raise InputError(
                "Neither the file nor its name says which sample it holds. State the sample's ID (--sample-id, or "
                "the field sample_id), or name the file or its folder after the sample."
            )
    check_reading(reading)
    reading = replace(reading, details=tuple(replace(each, file=telling_name(path)) for each in reading.details))
    return reading.in_unit(context.options.unit) if context.options.unit else reading


def _check_not_stacked(reading: Reading) -> None:
    """Several samples in one column must not pass for one sample with duplicate genes."""
    if len(reading.samples) == 1 and _are_stacked(reading.genes):
        raise InputError(
            "Nearly every gene occurs more than once, as if several samples were stacked. "
            "Give each sample a column of its own, or head the columns 'sample', 'gene' and 'value'."
        )


@remembered
def _are_stacked(genes: Sequence[str]) -> bool:
    counts = Counter(genes)
    return len(counts) > 2 and sum(count > 1 for count in counts.values()) > _MOST_REPEATED * len(counts)


def _read_cells(path: Path, context: Context) -> Reading:
    with open_grid(path, context.options, _promise) as grid:
        top = head(grid.rows())
        if not top:
            raise InputError("The file is empty.")
        if is_cls(top):
            raise InputError("This is a CLS file, which holds labels and no expression values.")
        if is_gct(top):
            return read_gct(grid, context)
        if is_res(top):
            return read_res(grid, context)
        if is_geo(top):
            return read_geo(grid, context)
        return read_rcc(grid) if is_rcc(top) else read_table(grid, top, context)


def _promise(top: list[Row]) -> int:
    """How much a sheet looks like expression data: whether it has numbers, and then whether it names genes."""
    numbered = [row for row in top if any(map(is_numberish, row.cells[1:]))]
    if not numbered:
        return 0
    names = [cell for row in top[:5] for cell in row.cells]
    return 1 + (
        any(map(names_genes, names)) or look_like_genes(names) or look_like_genes([row.cells[0] for row in top])
    )
