"""`genejury inspect`: what a file holds, and every decision taken in reading it."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import genejury
from genejury.data.units import infer_unit
from genejury.errors import listed
from genejury_app.cli.arguments import Inputs, takes_inputs
from genejury_app.cli.terminal import say

_NAMES_SHOWN = 8


@takes_inputs
def inspect(
    inputs: Inputs,
    *,
    model: Annotated[Path | None, typer.Option(help="Read as for this bundle, and show how its genes match.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every sample's ID.")] = False,
) -> None:
    """Say what expression files hold, and how they were read."""
    from genejury.data.genes import GeneIndex, tidy_genes
    from genejury.data.genes.ids import kind_of

    trained = genejury.load(model) if model else None
    reading = inputs.read(trained)
    used = GeneIndex(trained.genes, inputs.hgnc).align(reading) if trained else tidy_genes(reading, inputs.hgnc)
    file_notes = used.notes if isinstance(used, genejury.Reading) else reading.notes
    notes = list(dict.fromkeys([*file_notes, *(note for sample in used.details for note in sample.notes)]))
    unit = reading.unit or infer_unit(reading.values)
    gene_ids = kind_of(reading.genes)
    missing = int(np.isnan(reading.values).sum())
    matched = int((~np.isnan(used.values).all(axis=0)).sum()) if trained else None
    if as_json:
        summary = {
            "format": reading.format,
            "samples": reading.samples,
            "genes": len(reading.genes),
            "gene_ids": gene_ids,
            "genes_matched": matched,
            "missing_values": missing,
            "unit": unit,
            "unit_inferred": reading.unit is None,
            "notes": notes,
        }
        typer.echo(json.dumps(summary, indent=2))
        return
    say(f"Format   {reading.format}")
    say(f"Samples  {len(reading.samples):,}: {listed(reading.samples, most=_NAMES_SHOWN)}")
    say(f"Genes    {len(reading.genes):,} {gene_ids}: {listed(reading.genes, most=_NAMES_SHOWN)}")
    if trained:
        say(f"Matched  {matched:,} of the model's {len(trained.genes):,} genes")
    say(f"Missing  {missing:,} of {reading.values.size:,} values")
    say(f"Unit     {unit} ({'stated' if reading.unit else 'inferred from the values'})")
    for note in notes:
        say(f"Note     {note}")
