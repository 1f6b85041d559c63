"""Alembic revisions. A released one never changes: a change of the tables is a new revision."""
