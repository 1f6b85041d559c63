"""`genejury validate`"""

from pathlib import Path
from typing import Annotated

import typer

import genejury
from genejury_app.cli.files import LabelColumn, LabelsFile, ModelFile, check_output
from genejury_app.cli.inputs import Inputs, takes_inputs
from genejury_app.cli.terminal import note, progress_bar, say, warn


@takes_inputs
def validate(
    model_file: ModelFile,
    inputs: Inputs,
    *,
    labels: LabelsFile,
    label_column: LabelColumn = None,
    out: Annotated[Path | None, typer.Option(metavar="MODEL", help="Write a new bundle with this report.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the full report as JSON.")] = False,
) -> None:
    """Score a bundle on another cohort.

    A sample of a class that the model does not know should get no class.
    """
    from genejury.io import label_notes
    from genejury_app.cli.validation_view import show_validation

    if out:
        check_output(out, inputs=[model_file, labels, *inputs.files])
    model = genejury.load(model_file)
    with progress_bar("Validating"):
        reading = inputs.read(model)
        truth = genejury.read_labels(labels, samples=reading, column=label_column)["label"]
        validation = genejury.validate(model, reading, truth, hgnc=inputs.hgnc)
    if as_json:
        typer.echo(validation.model_dump_json())
    else:
        show_validation(validation)
        warn(validation.cautions)
    note([*reading.notes, *label_notes(reading, truth)])
    if out:
        model.with_validation(validation).save(out)
        say(f"Wrote {out}.", err=True)
