"""`genejury validate`, and how a validation report is printed."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import genejury
from genejury_app.cli.arguments import (
    DropUnlabelled,
    Inputs,
    LabelColumn,
    LabelsFile,
    ModelFile,
    Studies,
    check_output,
    takes_inputs,
)
from genejury_app.cli.labelled import read_labelled
from genejury_app.cli.terminal import note, progress_bar, say, show_table, warn, width

if TYPE_CHECKING:
    from genejury.bundle.validation import Rate, Validation
    from genejury.validation.scoring import Discordant


@takes_inputs
def validate(
    model_file: ModelFile,
    inputs: Inputs,
    *,
    labels: LabelsFile,
    label_column: LabelColumn = None,
    drop_unlabelled: DropUnlabelled = False,
    studies: Studies = False,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Write a copy of the bundle with this report added.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the full report as JSON.")] = False,
) -> None:
    """Score a bundle on another cohort.

    A sample of a class that the model does not know should get no class.
    """
    from pydantic_core import to_json

    from genejury.io import label_notes

    if out:
        check_output(out, inputs=[model_file, labels, *inputs.files])
    model = genejury.load(model_file)
    with progress_bar("Validating"):
        reading, sheet = read_labelled(inputs, labels, label_column, drop_unlabelled=drop_unlabelled, model=model)
        truth = sheet["label"]
        run = genejury.run_validation(
            model,
            reading,
            truth,
            studies=studies,
            patients=sheet.get("patient"),
            hgnc=inputs.hgnc,
            gene_lengths=inputs.gene_lengths,
        )
    validation = run.validation
    if as_json:
        typer.echo(to_json({**validation.model_dump(), "discordant": run.discordant}))
    else:
        show_validation(validation)
        _show_discordant(run.discordant)
        warn(validation.cautions)
    note([*reading.notes, *label_notes(reading, truth)])
    if out:
        model.with_validation(validation).save(out)
        say(f"Wrote {out}.", err=True)


_SURENESS_SHOWN = {0.99, 0.95, 0.9, 0.8, 0.7, 0.5, 0.0}


def show_validation(validation: Validation) -> None:
    """Print all of a validation report, as tables."""
    say(f"{validation.description}. Brackets give 95% intervals.")
    if background := validation.background_called:
        say(f"The {background.total:,} samples of background tissue are scored apart from the tumours.")
    show_table(["Overall", "Samples", "Rate"], ((name, _fraction(rate), rate) for name, rate in _overall(validation)))
    _show_confusion(validation)
    _show_classes(validation)
    _show_families(validation)
    _show_sites(validation)
    _show_voters(validation)
    _show_probabilities(validation)
    _show_studies(validation)


def _overall(validation: Validation) -> Iterator[tuple[str, Rate]]:
    for outcome, rate in validation.outcomes.items():
        yield f"Outcome {outcome}", rate
    yield from validation.accuracies().items()
    if linear := validation.baselines.linear:
        yield "  logistic regression", linear
    yield "  the commonest class", validation.baselines.majority
    if shuffled := validation.shuffled:
        yield "Shuffled labels: called", shuffled.called
        yield "Shuffled labels: right if forced", shuffled.forced_accuracy


def _show_confusion(validation: Validation) -> None:
    """Where the classes' names do not fit side by side, number them."""
    columns, labels = validation.classes, list(validation.confusion)
    if sum(len(name) + 2 for name in columns) + max(map(len, labels)) + len("  No call") > width():
        labels = [f"{number} {label}" for number, label in enumerate(labels, 1)]
        columns = [str(number) for number, _ in enumerate(columns, 1)]
    rows = (
        [label, *row.calls.values(), sum(row.refusals.values())]
        for label, row in zip(labels, validation.confusion.values(), strict=True)
    )
    show_table(["Label", *columns, "No call"], rows, title="Calls by label")


def _show_classes(validation: Validation) -> None:
    rows = (
        [
            name,
            _fraction(figures.called),
            _brief(figures.sensitivity),
            _brief(figures.specificity),
            _brief(figures.positive_predictive_value),
            _brief(figures.negative_predictive_value),
        ]
        for name, figures in validation.per_class.items()
    )
    headers = ["Class", "Called", "Sensitivity", "Specificity", "PPV", "NPV"]
    show_table(headers, rows, title="Each class, in percent of called samples")


def _show_families(validation: Validation) -> None:
    if families := validation.families:
        levels = ([number, _fraction(each.answered), each.accuracy] for number, each in enumerate(families.levels, 1))
        show_table(["Level", "Answered", "Right"], levels, title="Each level of families, from the widest")
        rows = (
            [name, each.level, _brief(each.sensitivity), _brief(each.positive_predictive_value)]
            for name, each in families.per_family.items()
        )
        show_table(["Family", "Level", "Sensitivity", "PPV"], rows, title="Each family, in percent")
    for group in validation.suggested_families:
        say(f"These classes are often confused. A family would let a result name the group: {', '.join(group)}.")


def _show_sites(validation: Validation) -> None:
    if by_site := validation.by_site:
        sites = [*by_site.sites.items(), ("All", by_site.overall)]
        rows = ([name, _fraction(each.called), each.wrong_calls, each.forced_accuracy] for name, each in sites)
        show_table(["Site", "Called", "Wrong calls", "Right if forced"], rows, title="Each site, left out of training")


def _show_voters(validation: Validation) -> None:
    from genejury_app.reports.wording import METHODS

    rows = [[METHODS[name], _fraction(voter.answered), voter.accuracy] for name, voter in validation.methods.items()]
    show_table(["Method", "Answered", "Right"], rows, title="Each method alone")
    if accuracies := [member.accuracy.value for member in validation.members]:
        say(f"Committee members, % right: {' '.join('-' if a is None else f'{100 * a:.0f}' for a in accuracies)}")


def _show_probabilities(validation: Validation) -> None:
    points = [point for point in validation.coverage if point.sureness in _SURENESS_SHOWN]
    show_table(
        ["Sureness", "Would be called", "Wrong, of those"],
        ([f"{point.sureness:.2f}", f"{point.coverage:.1%}", point.error] for point in points),
        title="Error against coverage",
    )
    calibration = validation.calibration
    if calibration.bins:
        show_table(
            ["Probability", "Samples", "Right"],
            ([f"{group.probability:.2f}", group.accuracy.total, group.accuracy] for group in calibration.bins),
            title=f"Calibration: mean gap {calibration.expected_error:.3f}, Brier score {calibration.brier_score:.3f}",
        )


def _show_studies(validation: Validation) -> None:
    if not (studies := validation.studies):
        return
    for heading, study in studies.tables().items():
        with_error = study.steps[0].share_error is not None
        rows = (
            [f"{100 * step.setting:g}%", step.right, step.wrong, *[f"{step.share_error or 0:.0%}"] * with_error]
            for step in study.steps
        )
        headers = [heading, "Right calls", "Wrong calls", *["Error of the estimated share"] * with_error]
        show_table(headers, rows, title=f"Analytical study of {study.steps[0].right.total:,} samples")
    say()
    for sentence in (*studies.conclusions, *studies.notes):
        say(sentence)


def _show_discordant(samples: list[Discordant]) -> None:
    if samples:
        rows = (
            [
                each.sample,
                each.label,
                each.most_probable,
                f"{each.probability:.2f}",
                ", ".join(each.reasons) or "WRONG CALL",
            ]
            for each in samples
        )
        show_table(["Sample", "Label", "Most probable", "Probability", "Result"], rows, title="Discordant samples")


def _fraction(rate: Rate) -> str:
    return f"{rate.count}/{rate.total}"


def _brief(rate: Rate) -> str:
    value, low, high = (f"{100 * (share or 0):.0f}" for share in (rate.value, rate.low, rate.high))
    return f"{value} ({low}-{high})" if rate.total else "n/a"
