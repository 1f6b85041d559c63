"""`genejury explore` and `genejury rules`: look into a cohort or a model."""

from pathlib import Path
from typing import Annotated

import typer

import genejury
from genejury.errors import InputError, listed
from genejury_app.cli.arguments import (
    DropUnlabelled,
    ImageFormat,
    Inputs,
    LabelColumn,
    LabelsFile,
    ModelFile,
    check_image,
    takes_inputs,
)
from genejury_app.cli.labelled import read_labelled
from genejury_app.cli.terminal import note, progress_bar, say, show_table, warn


@takes_inputs
def explore(
    inputs: Inputs,
    *,
    labels: LabelsFile,
    label_column: LabelColumn = None,
    drop_unlabelled: DropUnlabelled = False,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="Where the figures and exploration.json go.")],
    recipe: Annotated[str, typer.Option(help="jury, committee, efunn, melm, or a TOML file.")] = "jury",
    image_format: Annotated[ImageFormat, typer.Option("--format", help="Of the figures.")] = "png",
    seed: Annotated[int, typer.Option(help="The same seed and data give the same figures.")] = 0,
) -> None:
    """Draw a cohort: heat maps, clustering, PCA, gene stability, preprocessing steps, rules and the best panel."""
    from genejury.figures import exploration_figures, model_figures, render

    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder to write into.")
    with progress_bar("Reading") as progress:
        chosen = genejury.load_recipe(recipe)
        reading, sheet = read_labelled(inputs, labels, label_column, drop_unlabelled=drop_unlabelled)
        truth, patients, hgnc = sheet["label"], sheet.get("patient"), inputs.hgnc
        training = genejury.run_training(
            reading, truth, patients=patients, hgnc=hgnc, recipe=chosen, seed=seed, validate=False, progress=progress
        )
        out.mkdir(parents=True, exist_ok=True)
        exploration = genejury.explore(
            reading, truth, patients=patients, hgnc=hgnc, recipe=chosen, seed=seed, progress=progress
        )
        (out / "exploration.json").write_text(exploration.model_dump_json(), encoding="utf-8")
        gallery = exploration_figures(exploration) | model_figures(training.model)
        for done, (name, draw) in enumerate(gallery.items()):
            progress("Drawing", done / len(gallery))
            (out / f"{name}.{image_format}").write_bytes(render(draw(), image_format))
    show_table(
        ["Step", "Genes", "Accuracy"],
        [(step.step, round(step.genes), step.accuracy) for step in exploration.steps],
        title="EFuNN's accuracy after each preprocessing step",
    )
    say()
    note(training.findings.notes)
    if wrong := [exploration.projection.samples[row] for row in exploration.projection.misclassified]:
        note([f"Misclassified when held out: {listed(wrong, most=20)}."])
    warn(training.findings.messages)
    say(f"Wrote exploration.json and {len(gallery)} figures to {out}: {', '.join(gallery)}")


def rules(
    bundle: ModelFile,
    *,
    min_degree: Annotated[float, typer.Option(help="Show only conditions of at least this degree.")] = 0.5,
    max_conditions: Annotated[int, typer.Option(help="Show at most this many conditions of a rule.")] = 5,
    full: Annotated[bool, typer.Option("--full", help="Show every condition: the whole network.")] = False,
    figure: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the memberships: PNG, SVG or PDF.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the rules as JSON.")] = False,
) -> None:
    """Print a model's fuzzy rules, with the conditions that best tell each class from the others first."""
    if figure:
        check_image(figure, inputs=[bundle])
    found = genejury.load(bundle).rules(
        min_degree=0 if full else min_degree, max_conditions=None if full else max_conditions
    )
    if figure:
        from genejury.figures import rules_figure

        rules_figure(found).savefig(figure)
    if as_json:
        from pydantic_core import to_json

        typer.echo(to_json({"rules": found}))
        return
    for rule in found:
        shown = f"{len(rule.conditions)} of {rule.genes} conditions"
        say(f"Rule {rule.number}: {rule.support:.0f} samples, radius {rule.radius:.2f}, {shown}", style="bold")
        say(f"  {rule.text}")
