"""`genejury inspect`: what a bundle or an expression file holds."""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from pydantic_core import to_json

import genejury
from genejury.data.units import infer_unit
from genejury.errors import InputError, listed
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
    """Describe a bundle, or say what expression files hold and how they were read."""
    from genejury.bundle.archive import is_bundle

    if not any(map(is_bundle, inputs.files)):
        _describe_files(inputs, model, as_json=as_json)
    elif len(inputs.files) == 1 and model is None:
        _describe_bundle(genejury.load(inputs.files[0]), as_json=as_json)
    else:
        raise InputError("Inspect one bundle alone. To see how files match it, give the files, and it as --model.")


def _describe_bundle(model: "genejury.Model", *, as_json: bool) -> None:
    from genejury.data.genes.ids import kind_of

    labels, lineage, gene_ids = model.label_set, model.lineage, kind_of(model.genes)
    weights = model.classifier.pooling.weights
    if as_json:
        summary = {
            "digest": model.digest,
            "classes": model.classes,
            "families": dict(labels.families),
            "background": labels.background,
            "genes": len(model.genes),
            "gene_ids": gene_ids,
            "gene_order": model.gene_order,
            "unit": model.unit,
            "recipe": model.recipe,
            "members": weights,
            "seed": model.seed,
            "lineage": lineage,
            "limitations": model.limitations,
            "validations": model.validations,
        }
        typer.echo(to_json(summary, indent=2))
        return
    parent = f", from {lineage.parent}" if lineage.parent else ""
    lines = {
        "Bundle": model.digest,
        "Classes": ", ".join(model.classes),
        "Families": ", ".join(f"{name} in {family}" for name, family in labels.families.items()),
        "Background": ", ".join(labels.background),
        "Genes": f"{len(model.genes):,} {gene_ids}: {listed(model.genes, most=_NAMES_SHOWN)}",
        "Unit": model.unit,
        "Recipe": f"{model.recipe.name}, seed {model.seed}; a call needs a probability of {model.recipe.sureness:g}",
        "Members": ", ".join(f"{name} (weight {weight:.0%})" for name, weight in weights.items()),
        "Origin": f"{lineage.step} on {lineage.samples:,} samples by GeneJury {lineage.libraries['genejury']}{parent}",
    }
    for name, text in [*lines.items(), *(("Note", text) for text in [*lineage.notes, *model.limitations])]:
        if text:
            say(f"{name:<12}{text}")
    for report in model.validations or ["It has no validation report."]:
        say()
        for line in str(report).split("\n"):
            say(line)


def _describe_files(inputs: Inputs, model: Path | None, *, as_json: bool) -> None:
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
