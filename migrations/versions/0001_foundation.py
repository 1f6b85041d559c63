"""Accounts, the audit trail, the registry, predictions and idempotency keys."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    _create_accounts()
    _create_audit_trail()
    _create_registry()
    _create_predictions()
    _create_attempts()


def _create_accounts() -> None:
    op.create_table(
        "accounts",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    op.create_table(
        "api_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("account", sa.Text, sa.ForeignKey("accounts.name"), nullable=False),
        sa.Column("hash", sa.Text, nullable=False, unique=True),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT),
        sa.Column("revoked_at", MOMENT),
    )


def _create_audit_trail() -> None:
    op.create_table(
        "audit_entries",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("account", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("details", sa.JSON, nullable=False),
        sa.Column("hash", sa.Text, nullable=False),
        sa.Index(None, "account", "number"),
        sa.Index(None, "action", "number"),
        sa.Index(None, "subject", "number"),
    )
    op.create_table(
        "audit_head",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("hash", sa.Text, nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        # INSERT OR REPLACE removes a row without firing the trigger on DELETE.
        replacing = "WHEN EXISTS (SELECT 1 FROM audit_entries WHERE number = NEW.number)"
        for change, condition in {"update": "", "delete": "", "insert": replacing}.items():
            op.execute(
                f"CREATE TRIGGER audit_entries_no_{change} BEFORE {change} ON audit_entries {condition} "
                "BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'the audit trail is append-only'; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_entries_no_change BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_entries "
            "EXECUTE FUNCTION refuse_audit_change()"
        )


def _create_registry() -> None:
    is_active = sa.text("state = 'active'")
    op.create_table(
        "versions",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("classes", sa.JSON, nullable=False),
        sa.Column("gene_order", sa.Text, nullable=False),
        sa.Column("unit", sa.Text),
        sa.Column("validated", sa.Boolean, nullable=False),
        sa.Column("lineage", sa.JSON, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("approved_by", sa.Text),
        sa.Column("approved_at", MOMENT),
        sa.Column("activated_at", MOMENT),
        sa.Column("bundle", sa.LargeBinary, nullable=False),
        sa.Index("versions_one_active_ix", "name", unique=True, sqlite_where=is_active, postgresql_where=is_active),
    )


def _create_predictions() -> None:
    op.create_table(
        "predictions",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("sample", sa.Text, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("call", sa.Text),
        sa.Column("research_use", sa.Boolean, nullable=False),
        sa.Column("novelty", sa.Double),
        sa.Column("genes_missing", sa.Integer, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("input_unit", sa.Text),
        sa.Column("input_notes", sa.JSON, nullable=False),
        sa.Column("input_values", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(["model", "version"], ["versions.name", "versions.version"]),
        sa.Index(None, "model", "id"),
        sa.Index(None, "model", "version", "id"),
        sa.Index(None, "model", "outcome", "id"),
        sa.Index(None, "sample", "id"),
        sa.Index(None, "outcome", "id"),
    )
    if op.get_bind().dialect.name == "postgresql":
        # Measurements barely compress, and trying costs more than all the rest of the insert.
        op.execute("ALTER TABLE predictions ALTER input_values SET STORAGE EXTERNAL")


def _create_attempts() -> None:
    op.create_table(
        "attempts",
        sa.Column("account", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False, index=True),
        sa.Column("reply", sa.Text, nullable=False),
    )
