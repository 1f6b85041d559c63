"""`genejury adapt` and `genejury update`: a new bundle from an old one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genejury
from genejury.errors import InputError
from genejury_app.cli.arguments import (
    DropUnlabelled,
    Inputs,
    LabelColumn,
    LabelsFile,
    ModelFile,
    check_output,
    takes_inputs,
)
from genejury_app.cli.labelled import read_labelled
from genejury_app.cli.terminal import note, progress_bar, say

if TYPE_CHECKING:
    from genejury.data.cohort import Cohort
    from genejury.data.genes import Hgnc

NewBundle = Annotated[Path, typer.Option(metavar="MODEL", help="The new bundle to write.")]


@takes_inputs
def adapt(
    model_file: ModelFile,
    inputs: Inputs,
    *,
    out: NewBundle,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The classes of all or some of the references, if known.")
    ] = None,
    label_column: LabelColumn = None,
    cohort: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The training cohort, to refit on if the site lacks many genes.")
    ] = None,
    cohort_labels: Annotated[Path | None, typer.Option(metavar="FILE", help="The training cohort's labels.")] = None,
    cohort_label_column: Annotated[
        str | None, typer.Option(metavar="NAME", help="The column of classes in --cohort-labels.")
    ] = None,
) -> None:
    """Make a new bundle for another site or platform, from about 30 of its samples. They need no labels."""
    if (cohort is None) != (cohort_labels is None):
        raise InputError("Give both --cohort and --cohort-labels, or neither.")
    if (label_column and not labels) or (cohort_label_column and not cohort_labels):
        raise InputError("--label-column needs --labels, and --cohort-label-column needs --cohort-labels.")
    check_output(out, inputs=[model_file, *inputs.files, labels, cohort, cohort_labels])
    model = genejury.load(model_file)
    with progress_bar("Adapting"):
        reference = inputs.read(model)
        truth = genejury.read_labels(labels, samples=reference, column=label_column)["label"] if labels else None
        training = None
        if cohort and cohort_labels:
            training = _training_cohort(model, cohort, cohort_labels, cohort_label_column, inputs.hgnc)
        adapted = genejury.adapt(model, reference, truth, cohort=training, hgnc=inputs.hgnc)
    _save(adapted, out, reference)


@takes_inputs
def update(
    model_file: ModelFile,
    inputs: Inputs,
    *,
    labels: LabelsFile,
    out: NewBundle,
    label_column: LabelColumn = None,
    drop_unlabelled: DropUnlabelled = False,
) -> None:
    """Teach a model of the efunn recipe new samples, or new classes, without its old data."""
    check_output(out, inputs=[model_file, *inputs.files, labels])
    model = genejury.load(model_file)
    with progress_bar("Updating"):
        reading, sheet = read_labelled(inputs, labels, label_column, drop_unlabelled=drop_unlabelled, model=model)
        updated = genejury.update(model, reading, sheet["label"], hgnc=inputs.hgnc)
    _save(updated, out, reading)


def _training_cohort(
    model: "genejury.Model", source: Path, labels: Path, label_column: str | None, hgnc: "Hgnc | None"
) -> "Cohort":
    """The reading options describe the new site's files, so the model alone guides the reading of these."""
    from genejury.training.adaptation import training_cohort
    from genejury.training.sheet import sheet_options

    reading = genejury.read(source, model=model, hgnc=hgnc)
    sheet = genejury.read_labels(labels, samples=reading, column=label_column)
    return training_cohort(model, reading, sheet["label"], **sheet_options(sheet, reading.samples) | {"hgnc": hgnc})


def _save(model: "genejury.Model", out: Path, source: genejury.Reading) -> None:
    model.save(out)
    note([*source.notes, *model.lineage.notes])
    say(f"Wrote {out}: {model.lineage.step} with {len(source.samples):,} samples, {model.digest}")
    say("It is for research use until it is validated: run `genejury validate --out` on other, labelled samples.")
