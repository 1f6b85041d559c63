"""Runs, controls, and one table for what has become of each result."""

import numpy as np
import sqlalchemy as sa
from alembic import op

from genejury_app.predictions.sketches import sketches_of

revision = "0007"
down_revision = "0006"

MOMENT = sa.DateTime(timezone=True)
SKETCHED_AT_ONCE = 200

IS_ORDERED = "EXISTS (SELECT 1 FROM orders WHERE accession = {0}.sample AND model = {0}.model AND state <> 'cancelled')"
ADD_STATE = f"""
    INSERT INTO result_states (prediction, status, ordered, control)
    SELECT NEW.id,
        CASE WHEN NEW.research_use THEN 'research_use'
            WHEN control IS NOT NULL AND NOT ordered THEN 'control'
            ELSE 'preliminary' END,
        ordered,
        control
    FROM (
        SELECT {IS_ORDERED.format("NEW")} AS ordered, (
            SELECT min(id) FROM controls
            WHERE model = NEW.model AND retired_at IS NULL AND NOT NEW.research_use
                AND sample = CASE WHEN is_prefix THEN substr(NEW.sample, 1, length(sample)) ELSE NEW.sample END
        ) AS control
    ) AS facts
"""  # noqa: S608 (no input goes into it)

# A result's latest release gives its status and its order. One with no release may still be an order's result.
FILL_STATES = f"""
    INSERT INTO result_states (prediction, status, ordered, order_id)
    SELECT p.id,
        CASE WHEN p.research_use THEN 'research_use'
            WHEN r.status IN ('withdrawn', 'cancelled') THEN r.status
            WHEN r.superseded_by IS NOT NULL THEN 'superseded'
            WHEN r.status IS NULL AND o.state = 'cancelled' THEN 'cancelled'
            ELSE coalesce(r.status, 'preliminary') END,
        {IS_ORDERED.format("p")},
        coalesce(r.order_id, o.id)
    FROM predictions p
    LEFT JOIN releases r ON r.number = (SELECT max(number) FROM releases WHERE prediction = p.id)
    LEFT JOIN orders o ON o.id = (SELECT max(id) FROM orders WHERE prediction = p.id)
"""  # noqa: S608

# Only the worker's latest result for an order is sure to be of the profile that is in use now.
LINK_PROFILES = """
    UPDATE result_states SET profile = (
        SELECT max(profiles.id) FROM orders JOIN profiles ON profiles.accession = orders.accession
        WHERE orders.id = result_states.order_id AND profiles.state = 'used'
    )
    WHERE prediction IN (
        SELECT p.id FROM orders o JOIN predictions p ON p.id = o.prediction
        WHERE o.state IN ('resulted', 'signed', 'withdrawn') AND p.created_by = '(worker)' AND NOT EXISTS (
            SELECT 1 FROM predictions later JOIN result_states s ON s.prediction = later.id
            WHERE later.sample = p.sample AND later.id > p.id AND later.created_by = '(worker)'
                AND coalesce(s.order_id, o.id) = o.id
        )
    )
"""
HOLD_PROFILES_OF_WITHDRAWN_RESULTS = """
    UPDATE profiles SET state = 'waiting', held = TRUE
    WHERE state = 'used'
        AND accession IN (SELECT accession FROM releases WHERE status = 'withdrawn' AND superseded_by IS NULL)
        AND accession NOT IN (SELECT accession FROM orders WHERE state IN ('resulted', 'signed'))
"""
FIND_DOUBLE_FINALS = """
    INSERT INTO double_finals
    SELECT DISTINCT prediction FROM (
        SELECT prediction, count(*) OVER (PARTITION BY accession, model, test) AS finals FROM (
            SELECT r.prediction, r.accession, p.model, CASE WHEN r.order_id IS NOT NULL THEN r.test_code ELSE coalesce(
                (SELECT code FROM test_codes WHERE model = p.model ORDER BY created_at LIMIT 1), p.model
            ) END AS test
            FROM releases r JOIN predictions p ON p.id = r.prediction
            WHERE r.status IN ('final', 'corrected') AND r.superseded_by IS NULL
        ) AS signed
    ) AS counted WHERE finals > 1
"""


def upgrade() -> None:
    _create_runs()
    _create_controls()
    op.add_column("orders", sa.Column("hl7_fields", sa.JSON))
    op.drop_index("orders_state_prediction_ix", "orders")
    op.add_column("profiles", sa.Column("run", sa.Text))
    op.add_column("profiles", sa.Column("sent_as", sa.Text))
    op.add_column("profiles", sa.Column("held", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("profiles_run_id_ix", "profiles", ["run", "id"])
    for table in "orders", "releases":
        op.create_index(f"{table}_folded_ix", table, [sa.text("lower(replace(accession, ' ', ''))")])
    _create_result_states()
    op.create_table(
        "double_finals", sa.Column("prediction", sa.Text, sa.ForeignKey("predictions.id"), primary_key=True)
    )
    op.execute(FILL_STATES)
    _supersede_reruns()
    for statement in (LINK_PROFILES, HOLD_PROFILES_OF_WITHDRAWN_RESULTS, FIND_DOUBLE_FINALS):
        op.execute(statement)


def _supersede_reruns() -> None:
    """An order's unreleased result was turned down or replaced if the order has since moved to another result.

    Only the audit trail says which order such a result was made for.
    """
    connection = op.get_bind()
    moves = sa.text("SELECT subject, details FROM audit_entries WHERE action = 'order.resulted'").columns(
        details=sa.JSON
    )
    made_for = [
        {"order": subject.removeprefix("orders/"), "result": details["prediction"]}
        for subject, details in connection.execute(moves)
    ]
    supersede = sa.text(
        "UPDATE result_states SET status = 'superseded', order_id = :order "
        "WHERE prediction = :result AND status = 'preliminary' AND order_id IS NULL"
    )
    if made_for:
        connection.execute(supersede, made_for)


def _create_runs() -> None:
    runs = op.create_table(
        "runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("source", sa.Text, nullable=False),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("files", sa.JSON, nullable=False),
        sa.Column("notes", sa.JSON, nullable=False),
    )
    is_folder = sa.text("source = 'folder'")
    op.create_index("runs_folder_ix", "runs", ["name"], sqlite_where=is_folder, postgresql_where=is_folder)
    op.add_column("predictions", sa.Column("run", sa.Text))
    op.add_column("predictions", sa.Column("sketch", sa.Text))
    for columns in ("model_id", "model_outcome_id", "outcome_id"):
        op.drop_index(f"predictions_{columns}_ix", "predictions")
    _sketch_results(_turn_uploads_into(runs))
    op.create_index("predictions_run_id_ix", "predictions", ["run", "id"])
    op.create_index("predictions_sketch_id_ix", "predictions", ["sketch", "id"])
    searched = ["id", "created_at", "model", "version", "outcome", "call", "created_by", "sample", "sketch"]
    op.create_index("predictions_search_ix", "predictions", searched)


def _turn_uploads_into(runs: sa.Table) -> dict[str, str]:
    """Return the run of each result that came in an upload."""
    connection = op.get_bind()
    run_of: dict[str, str] = {}
    for upload in connection.execute(sa.Table("uploads", sa.MetaData(), autoload_with=connection).select()).all():
        name = upload.files[0] if len(upload.files) == 1 else f"{len(upload.files):,} files"
        unit = f", in {upload.unit}" if upload.unit else ""
        notes = [f"The format is {upload.format}, with {upload.genes:,} genes{unit}.", *upload.notes]
        kept = {column: getattr(upload, column) for column in ("id", "created_by", "created_at", "files")}
        connection.execute(runs.insert(), {**kept, "name": name, "source": "upload", "notes": notes})
        run_of |= dict.fromkeys(upload.predictions, upload.id)
    op.drop_table("uploads")
    return run_of


def _sketch_results(run_of: dict[str, str]) -> None:
    connection, last = op.get_bind(), ""
    following = sa.text("SELECT id, input_values FROM predictions WHERE id > :last ORDER BY id LIMIT :count")
    while rows := connection.execute(following, {"last": last, "count": SKETCHED_AT_ONCE}).all():
        changes = [
            {"id": key, "run": run_of.get(key), "sketch": sketches_of(np.frombuffer(values, "<f4")[np.newaxis])[0]}
            for key, values in rows
        ]
        connection.execute(sa.text("UPDATE predictions SET run = :run, sketch = :sketch WHERE id = :id"), changes)
        last = rows[-1].id


def _create_controls() -> None:
    op.create_table(
        "controls",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("sample", sa.Text, nullable=False),
        sa.Column("is_prefix", sa.Boolean, nullable=False),
        sa.Column("expected_outcome", sa.Text, nullable=False),
        sa.Column("expected_call", sa.Text),
        sa.Column("created_by", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("retired_at", MOMENT),
    )
    op.create_table(
        "accepted_controls",
        sa.Column("prediction", sa.Text, sa.ForeignKey("predictions.id"), primary_key=True),
        sa.Column("accepted_by", sa.Text, nullable=False),
        sa.Column("accepted_at", MOMENT, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
    )


def _create_result_states() -> None:
    op.create_table(
        "result_states",
        sa.Column("prediction", sa.Text, primary_key=True),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("ordered", sa.Boolean, nullable=False),
        sa.Column("control", sa.Text),
        sa.Column("order_id", sa.Text),
        sa.Column("profile", sa.Text),
        sa.Column("dismissed_by", sa.Text),
        sa.Column("dismissed_at", MOMENT),
        sa.Column("reason", sa.Text),
        sqlite_with_rowid=False,
    )
    op.create_index("result_states_status_ordered_prediction_ix", "result_states", ["status", "ordered", "prediction"])
    is_control = sa.text("control IS NOT NULL")
    op.create_index(
        "result_states_control_ix",
        "result_states",
        ["control", "prediction"],
        sqlite_where=is_control,
        postgresql_where=is_control,
    )
    trigger = "CREATE TRIGGER add_result_state AFTER INSERT ON predictions FOR EACH ROW"
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP TRIGGER note_unreleased_result")
        op.execute("DROP TRIGGER strike_released_result")
        op.execute(f"{trigger} BEGIN {ADD_STATE}; END")
    else:
        op.execute("DROP FUNCTION note_unreleased_result, strike_released_result CASCADE")
        body = f"BEGIN {ADD_STATE}; RETURN NULL; END"
        op.execute(f"CREATE FUNCTION add_result_state() RETURNS trigger LANGUAGE plpgsql AS $$ {body} $$")
        op.execute(f"{trigger} EXECUTE FUNCTION add_result_state()")
    op.drop_table("unreleased_results")
