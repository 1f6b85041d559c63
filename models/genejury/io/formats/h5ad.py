"""AnnData objects, and their h5ad files through the `anndata` extra."""

import warnings
from dataclasses import replace
from typing import Any, BinaryIO

import numpy as np

from genejury.data.profiles import Reading
from genejury.errors import InputError, listed
from genejury.io.headings import as_text
from genejury.io.limits import MAX_BYTES, check_limit, check_size
from genejury.io.matrix import Context, Matrix, choose_ids, name_columns
from genejury.io.tables.base import Table

_BYTES_A_VALUE = 16  # leaves room for a layer beside X


def is_h5ad(table: Table) -> bool:
    return table.container == "hdf5"


def read_h5ad(table: Table, context: Context) -> Reading:
    return read_anndata(_load(table.stream, context.max_values), context)


def read_anndata(data: Any, context: Context) -> Reading:
    layers = {"X": data.X, **data.layers}
    layer = context.options.sheet or "X"
    if layers.get(layer) is None:
        held = [name for name, matrix in layers.items() if matrix is not None]
        raise InputError(f"The AnnData has no matrix {layer!r}. Name one of its layers (--sheet): {listed(held)}.")
    check_size(samples=data.n_obs, genes=data.n_vars, max_values=context.max_values)
    values = layers[layer][:]  # This loads a matrix that is backed by a file.
    values = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    if values.dtype.kind not in "fiu":
        raise InputError(f"The matrix {layer!r} holds {values.dtype}, not numbers.")

    texts = {"index": data.var_names, **data.var.select_dtypes(exclude=["floating", "bool"])}
    if (wanted := context.options.id_column) is not None:
        if wanted not in texts:
            raise InputError(f"There is no column {wanted!r} in var. The columns are {listed(texts, most=20)}.")
        texts = {wanted: texts[wanted]}
    names, candidates = list(texts), dict(enumerate(map(as_text, texts.values())))
    chosen = choose_ids(candidates, names, context) if context.model else 0
    note = f"Took the values from {layer!r}, and the gene IDs from var's {names[chosen]!r}."
    matrix = Matrix(
        corner="",
        rows=as_text(data.obs_names),
        columns=candidates[chosen],
        values=np.asarray(values, dtype=context.dtype),
        notes=(note,),
    )
    reading = matrix.to_reading(context, "h5ad", orientation=context.options.orientation or "samples-in-rows")
    symbols = next((candidates[column] for column in name_columns(dict(enumerate(names))) if column != chosen), None)
    return replace(reading, gene_names=symbols) if reading.genes == candidates[chosen] else reading


def _load(stream: BinaryIO, max_values: int) -> Any:
    try:
        import anndata
        import h5py
    except ImportError:
        raise InputError("Reading h5ad needs an extra: pip install 'genejury[anndata]'.") from None
    try:
        with h5py.File(stream) as file:
            _check_contents(file, max_values)
        # anndata warns of older encodings and of duplicate names. The first are fine, and the second are dealt with.
        with warnings.catch_warnings(action="ignore"):
            return anndata.read_h5ad(stream)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # h5py and anndata answer a damaged file with errors of every kind
        raise InputError(f"The h5ad file is damaged or cut short ({error}). Write or copy it again.") from error


def _check_contents(file: Any, max_values: int) -> None:
    """Refuse what would fill the memory, or would have another file read."""
    import h5py

    if "obs" not in file or "var" not in file:
        raise InputError("This HDF5 file is not an h5ad file. For kallisto, give abundance.tsv.")
    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    hard = all(isinstance(link, h5py.HardLink) for link in links.values())
    arrays = [entry for name in links if hard and isinstance(entry := file[name], h5py.Dataset)]
    if not hard or any(array.external or array.is_virtual for array in arrays):
        raise InputError("The h5ad file links to data elsewhere. Write it as one whole file.")
    if "X" in file:
        samples, genes = (
            file["X"].shape if isinstance(file["X"], h5py.Dataset) else file["X"].attrs.get("shape", (0, 0))
        )
        check_size(samples=int(samples), genes=int(genes), max_values=max_values)
    check_limit(sum(array.nbytes for array in arrays), min(MAX_BYTES, _BYTES_A_VALUE * max_values), "bytes, unpacked")
