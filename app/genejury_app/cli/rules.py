"""`genejury rules`"""

from pathlib import Path
from typing import Annotated

import typer

import genejury
from genejury_app.cli.files import ModelFile
from genejury_app.cli.images import check_image
from genejury_app.cli.terminal import say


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
