"""`genejury migrate`"""

from genejury_app.cli.terminal import say


def migrate() -> None:
    """Make the database's tables, or bring them up to date. Every command that uses them does so too."""
    from genejury_app.runtime.context import open_context

    with open_context():
        say("The database is up to date.", err=True)
