"""`genejury adapt`"""

from pathlib import Path
from typing import Annotated

import typer

import genejury
from genejury_app.cli.files import ModelFile, check_output
from genejury_app.cli.inputs import Inputs, takes_inputs
from genejury_app.cli.terminal import note, progress_bar, say


@takes_inputs
def adapt(
    model_file: ModelFile,
    inputs: Inputs,
    *,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The new bundle to write.")],
) -> None:
    """Make a new bundle for another site or platform, from that site's reference samples. They need no labels."""
    check_output(out, inputs=[model_file, *inputs.files])
    model = genejury.load(model_file)
    with progress_bar("Adapting"):
        reference = inputs.read(model)
        adapted = genejury.adapt(model, reference, hgnc=inputs.hgnc)
    adapted.save(out)
    note(reference.notes)
    say(f"Wrote {out}: adapted to {len(reference.samples):,} reference samples, {adapted.digest}")
    say("Before using it, run `genejury validate` on other samples of that site.")
