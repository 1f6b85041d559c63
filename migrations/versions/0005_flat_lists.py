"""The clinical results that have had no release, and an index for each way of filtering a list."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

NOTE = "INSERT INTO unreleased_results VALUES (NEW.id)"
STRIKE = "DELETE FROM unreleased_results WHERE prediction = NEW.prediction"
INDEXES = [
    ("orders", "accession", "id"),
    ("orders", "state", "prediction"),
    ("profiles", "accession", "id"),
    ("releases", "test_code", "number"),
    ("deliveries", "accession", "id"),
    ("deliveries", "state", "id"),
    ("deliveries", "destination", "id"),
    ("deliveries", "destination", "state", "id"),
    ("audit_entries", "account", "action", "number"),
]


def upgrade() -> None:
    op.create_table("unreleased_results", sa.Column("prediction", sa.Text, primary_key=True), sqlite_with_rowid=False)
    # The triggers come first. They lock their tables, so no row can slip in between them and the back-fill.
    _after_insert("note_unreleased_result", "predictions", NOTE, when="NOT NEW.research_use")
    _after_insert("strike_released_result", "releases", STRIKE, when="TRUE")
    op.execute(
        "INSERT INTO unreleased_results SELECT id FROM predictions "
        "WHERE NOT research_use AND NOT EXISTS (SELECT 1 FROM releases WHERE prediction = predictions.id)"
    )
    op.drop_index("orders_accession_ix", "orders")
    for table, *columns in INDEXES:
        op.create_index(f"{table}_{'_'.join(columns)}_ix", table, columns)
    troubled = sa.text("(state IN ('pending', 'failed') AND problem IS NOT NULL) IS TRUE")
    op.create_index("deliveries_troubled_ix", "deliveries", ["id"], sqlite_where=troubled, postgresql_where=troubled)


def _after_insert(name: str, table: str, statement: str, *, when: str) -> None:
    trigger = f"CREATE TRIGGER {name} AFTER INSERT ON {table} FOR EACH ROW WHEN ({when})"
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{trigger} BEGIN {statement}; END")
    else:
        op.execute(
            f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {statement}; RETURN NULL; END $$"
        )
        op.execute(f"{trigger} EXECUTE FUNCTION {name}()")
