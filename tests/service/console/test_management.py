"""Models, trainings, the worklist and the admin pages."""

import re

from genejury_app.audit.service import list_entries
from genejury_app.cases.inbox import record_file
from genejury_app.db.paging import Paging
from genejury_app.lims import outbox
from genejury_app.registry.service import add_version
from tests.service.console.visitor import PASSWORD, text_of
from tests.service.helpers import on_sqlite_only
from tests.service.laboratory import cohort_files
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only


def test_a_version_is_approved_activated_and_rolled_back(visitor, lab, database, model):
    lab.predict("S1")
    with database.write() as connection:
        add_version(connection, "tumours", model, by="ada")
    second = "/models/tumours/versions/2"
    own = visitor.become("approve", account="ada").read(second)
    assert ("another account must approve" in own, "Approve…" in own) == (True, False)
    assert "judged 1 stored sample again, and differ on none" in visitor.become("approve").read(f"{second}/changes")
    assert "Approved by approve" in visitor.press(second, "approve", reason="Checked.")
    assert "version 2 is now in clinical use" in visitor.press(second, "activate")
    assert "Version 2 Active Version 1 Approved" in visitor.read("/models/tumours")
    assert "version 1 returns to clinical use" in visitor.read(second)
    assert "version 1 is in clinical use again" in visitor.press(second, "rollback")
    assert "Called 1 of 1" in visitor.read(f"{visitor.at}/drift")
    assert re.search("Retired by approve on .*: A bad lot", visitor.press(visitor.at, "retire", reason="A bad lot"))
    assert "A bad lot" in visitor.read("/models/tumours")
    with database.read() as connection:
        assert list_entries(connection, Paging(), action="version.approved").items[0].reason == "Checked."


def test_a_cohorts_faults_are_shown_before_training(visitor):
    expression, labels = synthetic_cohort(per_class=5)
    expression.iloc[1] = expression.iloc[0]
    text = visitor.become("train").submit("/train/cohorts", files=cohort_files(expression, labels))
    assert "'S0-000', 'S0-001' are exact copies" in text.replace(" and ", ", ")
    text = visitor.submit("/train/cohorts", files=cohort_files(expression[2:], labels[2:]))
    assert "No model can be trained on this cohort alone" in text
    assert "Start training" not in text


def test_a_training_is_queued_with_its_settings_and_cancelled(visitor, auth):
    visitor.become("train").submit("/train/cohorts", files=cohort_files(*synthetic_cohort(per_class=5)))
    start = f"{visitor.at}/trainings"
    assert "cannot name a model" in visitor.attempt(start, model="a b", recipe="jury").text
    assert "not valid TOML" in visitor.attempt(start, model="m", recipe="jury", own_recipe="[efunn").text
    assert "Waiting for a worker" in visitor.submit(start, model="m", recipe="efunn", seed="7", sureness="0.9")
    [training] = visitor.client.get("/v1/trainings", headers=auth("read")).json()["items"]
    plan = training["plan"]
    assert (plan["recipe"]["name"], plan["recipe"]["sureness"], plan["seed"]) == ("efunn", 0.9, 7)
    assert "Cancelled" in visitor.submit(f"{visitor.at}/cancel")


def test_each_thing_on_the_worklist_can_be_settled(visitor, lab, database):
    lab.destination(format_="csv")
    lab.sign(lab.predict("signed"))
    lab.order("ordered")
    lab.profile("stray")
    with database.write() as connection:
        record_file(connection, "run.xlsx", "1", problem="It has three sheets.", by="tests")
        [delivery] = outbox.list_deliveries(connection, Paging()).items
        outbox.update_delivery(connection, delivery, state="failed", problem="The receiver said <no>.")
    text = visitor.become("approve").read("/worklist")
    for words in "The receiver said <no>.", "ordered TUM No profile", "stray", "run.xlsx It has three sheets.":
        assert words in text
    forms = re.findall(
        r'action="(/worklist/[^"]+/(?:drop|cancel|discard|dismiss))"', visitor.client.get("/worklist").text
    )
    assert len(forms) == 4
    assert "Nothing is waiting" in [visitor.submit(form, **visitor.form("/worklist", form)) for form in forms][-1]


def test_an_admin_makes_an_account_and_a_key_and_revokes_it(visitor):
    visitor.become("admin").submit("/admin/accounts", name="Ada", roles=["read", "train"], password=PASSWORD)
    assert "at least one role" in visitor.attempt("/admin/accounts/ada/keys", form_id="1").text
    key = re.search(
        r"gj_\S+", text_of(visitor.attempt("/admin/accounts/ada/keys", form_id="1", roles="read", days="3").text)
    )[0]
    headers = {"Authorization": f"Bearer {key}"}
    assert visitor.client.get("/v1/predictions", headers=headers).status_code == 200
    listing = visitor.client.get("/admin/keys").text
    assert key not in listing
    visitor.submit(re.search(r'action="([^"]+/revoke)"', listing)[1])
    assert visitor.client.get("/v1/predictions", headers=headers).status_code == 401

    assert "lock you out" in visitor.attempt("/admin/accounts/admin", roles="read", replaces="*").text
    visitor.press("/admin/accounts/ada", "", roles="approve", reason="A new post.")
    visitor.submit("/admin/accounts/ada/password", password="another long password")
    assert "ada approve Enabled" in visitor.read("/admin/accounts")
    assert "A new post." in visitor.read("/admin/audit?action=account.changed")
    assert "The chain is intact" in visitor.read("/admin/audit?verify=true")
    assert visitor.sign_in("ada", "another long password").status_code == 303


def test_stale_pages_change_nothing(visitor, client, auth, candidate):
    version, account, admin = "/models/tumours/versions/1", "/admin/accounts/read", auth("admin")
    auth("read")
    visitor.become("admin")
    approval, roles = visitor.form(version, f"{version}/approve"), visitor.form(account, account)
    client.post(f"/v1{version}/retire", headers=admin)
    client.patch("/v1/accounts/read", json={"disabled": True}, headers=admin)
    assert visitor.attempt(f"{version}/approve", **approval).status_code == 409
    assert visitor.attempt(account, roles="train", **roles).status_code == 409
    assert "Withdrawn from use" in visitor.read(version)
    assert "Account disabled" in visitor.read(account)


def test_every_mismatched_id_of_a_cohort_can_be_seen(visitor):
    expression, labels = synthetic_cohort(per_class=9, genes=20)
    refused = visitor.become("train").attempt(
        "/train/cohorts", files=cohort_files(expression, labels.add_prefix("old"))
    )
    assert all(f"'{sample}'" in text_of(refused.text) for sample in labels.index)
