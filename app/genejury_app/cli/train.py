"""`genejury train`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genejury
from genejury_app.cli.arguments import (
    DropUnlabelled,
    Inputs,
    LabelColumn,
    LabelsFile,
    Studies,
    check_output,
    takes_inputs,
)
from genejury_app.cli.labelled import read_labelled
from genejury_app.cli.terminal import note, progress_bar, say, warn

if TYPE_CHECKING:
    from genejury.training.train import Training


@takes_inputs
def train(
    inputs: Inputs,
    *,
    labels: LabelsFile,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The bundle to write.")],
    label_column: LabelColumn = None,
    drop_unlabelled: DropUnlabelled = False,
    recipe: Annotated[str, typer.Option(help="jury, committee, efunn, melm, or a TOML file.")] = "jury",
    seed: Annotated[int, typer.Option(help="The same seed and data give the same model.")] = 0,
    sureness: Annotated[float | None, typer.Option(help="The probability that a call needs, such as 0.95.")] = None,
    batch: Annotated[str | None, typer.Option(metavar="COLUMN", help="The labels table's batch column.")] = None,
    family: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FAMILY", help="The family of a class or family. Adds to the column `family`."),
    ] = None,
    background: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="A label that is surrounding tissue. Adds to the column `background`."),
    ] = None,
    sites: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="The column of laboratories, if it is not `site` or `study`. '' for none."),
    ] = None,
    gene_names: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of gene IDs and the names to show them by.")
    ] = None,
    validate: Annotated[bool, typer.Option(help="Cross-validate. The model is the same either way.")] = True,
    shuffled_control: Annotated[
        bool, typer.Option("--shuffled-control", help="Validate on shuffled labels too.")
    ] = False,
    studies: Studies = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the validation and the findings as JSON.")] = False,
) -> None:
    """Check a cohort, train a model on it, write the bundle and print its validation."""
    from genejury.data.labels import parse_families
    from genejury.training.sheet import sheet_options

    check_output(out, inputs=[*inputs.files, labels, gene_names, Path(recipe)])
    with progress_bar("Reading") as progress:
        chosen = genejury.load_recipe(recipe)
        reading, sheet = read_labelled(inputs, labels, label_column, drop_unlabelled=drop_unlabelled)
        options = sheet_options(
            sheet,
            reading.samples,
            families=parse_families(family or []),
            background=background,
            batch=batch,
            sites=sites,
        )
        training = genejury.run_training(
            reading,
            sheet["label"],
            **options
            | {"hgnc": inputs.hgnc, "gene_names": genejury.read_gene_names(gene_names) if gene_names else None},
            recipe=chosen,
            seed=seed,
            sureness=sureness,
            validate=validate,
            shuffled_control=shuffled_control,
            studies=studies,
            progress=progress,
        )
    training.model.save(out)
    if as_json:
        _print_json(training)
    else:
        _print_report(training, out)


def _print_json(training: "Training") -> None:
    from pydantic_core import to_json

    model = training.model
    typer.echo(to_json({"digest": model.digest, "validation": model.validation, "findings": training.findings}))


def _print_report(training: "Training", out: Path) -> None:
    from genejury_app.cli.validate import show_validation

    model = training.model
    if model.validation:
        show_validation(model.validation)
        say()
    note(training.findings.notes)
    warn(training.findings.messages)
    say(f"Wrote {out}: {len(model.classes)} classes, {len(model.genes):,} genes, unit {model.unit}, {model.digest}")
