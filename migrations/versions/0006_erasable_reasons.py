"""An audit entry's reason can be erased. Every other change to an entry is still refused."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

KEPT = ("number", "at", "account", "action", "subject", "details", "hash", "reason_digest")


def upgrade() -> None:
    op.add_column("audit_entries", sa.Column("reason_salt", sa.Text))
    op.add_column("audit_entries", sa.Column("reason_digest", sa.Text))
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP TRIGGER IF EXISTS audit_entries_no_update")
        op.execute(
            f"CREATE TRIGGER audit_entries_no_update BEFORE UPDATE ON audit_entries WHEN {_is_no_erasure('IS NOT')} "
            "BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END"
        )
    else:
        op.execute("DROP TRIGGER IF EXISTS audit_entries_no_change ON audit_entries")
        op.execute(
            "CREATE TRIGGER audit_entries_no_delete BEFORE DELETE OR TRUNCATE ON audit_entries "
            "EXECUTE FUNCTION refuse_audit_change()"
        )
        op.execute(
            "CREATE TRIGGER audit_entries_no_update BEFORE UPDATE ON audit_entries FOR EACH ROW "
            f"WHEN ({_is_no_erasure('IS DISTINCT FROM')}) EXECUTE FUNCTION refuse_audit_change()"
        )


def _is_no_erasure(differs: str) -> str:
    changes = [f"CAST(NEW.{column} AS TEXT) {differs} CAST(OLD.{column} AS TEXT)" for column in KEPT]
    return " OR ".join([f"NEW.reason {differs} '[erased]'", "NEW.reason_salt IS NOT NULL", *changes])
