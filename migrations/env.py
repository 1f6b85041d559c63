"""Runs the revisions inside the transaction that `Database.migrate` has opened."""

from alembic import context

from genejury_app.db.columns import metadata

# The metadata gives indexes and constraints their names.
context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
