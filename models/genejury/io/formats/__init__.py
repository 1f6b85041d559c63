"""One reader for each format. Those that are tables read cells, so they work in any container."""

from collections.abc import Callable
from typing import NamedTuple

from genejury.data.profiles import Reading
from genejury.io.formats import genepattern, geo, h5ad, rcc, table
from genejury.io.matrix import Context
from genejury.io.tables.base import Table


class Reader(NamedTuple):
    recognises: Callable[[Table], bool]
    read: Callable[[Table, Context], Reading]
    """Gives a lone sample an empty ID if the file names none."""


READERS = (
    Reader(h5ad.is_h5ad, h5ad.read_h5ad),
    Reader(genepattern.is_cls, genepattern.refuse_cls),
    Reader(genepattern.is_gct, genepattern.read_gct),
    Reader(genepattern.is_res, genepattern.read_res),
    Reader(geo.is_geo, geo.read_geo),
    Reader(rcc.is_rcc, rcc.read_rcc),
    Reader(lambda _table: True, table.read_table),
)
"""The first that recognises a file reads it."""
