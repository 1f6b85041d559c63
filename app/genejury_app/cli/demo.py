"""`genejury demo`"""

from typing import Annotated

import typer


def demo(port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000) -> None:
    """Train on real leukaemia samples, and serve the model from a scratch database."""
    from genejury_app.demo.tour import run_demo

    run_demo(port)
