"""`genejury serve`"""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 is every address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
) -> None:
    """Run the API, the console and a worker, on the database that GENEJURY_DATABASE_URL names."""
    from genejury_app.runtime.context import open_context
    from genejury_app.server import run_server

    with open_context() as context:
        run_server(context, host=host, port=port)
