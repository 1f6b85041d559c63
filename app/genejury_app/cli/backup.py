"""`genejury backup`"""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from genejury.errors import InputError
from genejury_app.cli.files import check_output
from genejury_app.cli.terminal import say


def backup(out: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to write. It must be new.")]) -> None:
    """Copy an SQLite database as it is at one moment. The service can go on running."""
    from contextlib import closing

    import sqlalchemy as sa

    from genejury_app.db.database import Database
    from genejury_app.runtime.settings import load_settings

    check_output(out, inputs=[])
    if out.exists():
        raise InputError(f"{out} exists already. Name a new file.")
    # Not `open_context`, which migrates: a backup before an upgrade must be of the database as it was.
    with closing(Database(load_settings().database_url)) as database:
        if database.engine.dialect.name != "sqlite":
            raise InputError("Back PostgreSQL up with its own tool: pg_dump --format=custom --file=FILE DATABASE_URL")
        with database.read() as connection, TemporaryDirectory(dir=out.parent) as scratch:
            if not sa.inspect(connection).has_table("alembic_version"):
                raise InputError(f"{database.engine.url.database} is empty. Check GENEJURY_DATABASE_URL.")
            connection.rollback()  # SQLite vacuums outside transactions only.
            copy = Path(scratch, "copy")
            copy.touch(mode=0o600)
            connection.exec_driver_sql("VACUUM INTO ?", (str(copy),))
            copy.rename(out)
    say(f"Wrote {out}.", err=True)
