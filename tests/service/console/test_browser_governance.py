"""Models, accounts and patient data in real Chromium, with two tabs open."""

from dataclasses import replace

from playwright.sync_api import expect

from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.signin import hash_password, set_password
from genejury_app.registry.service import add_version
from tests.service.console.test_browser import Person, page
from tests.service.console.visitor import PASSWORD
from tests.service.helpers import body_of, on_sqlite_only
from tests.service.laboratory import Laboratory
from tests.synthetic import synthetic_cohort

__all__ = ["page"]


def reads(person, text):
    expect(person.page.locator("main")).to_contain_text(text)


def decide(person, button, reason=""):
    person.press(f"{button}…")
    dialog = person.page.locator(":popover-open")
    dialog.get_by_label("Reason").fill(reason)
    dialog.get_by_role("button", name=button, exact=True).click()


def manage_versions(first, second):
    for tab in first, second:
        tab.page.goto(f"{tab.url}/models/tumours/versions/2")
    decide(first, "Retire", "Other classes.")
    reads(first, "Retired by ada")
    for tab, outcome in (second, "has changed since you saw it"), (first, "version 2 is approved"):
        tab.press("Approve…")
        tab.page.get_by_label("approve the version all the same").check()
        tab.press("Approve")
        reads(tab, outcome)
    decide(first, "Activate")
    first.press("Roll back…")
    first.see("version 1 returns to clinical use")
    first.press("Roll back")
    reads(first, "version 1 is in clinical use again")
    first.page.goto(f"{first.url}/worklist")
    reads(first, "The samples of tumours have drifted")
    first.press("Models", "link")
    first.press("Drift alert", "link")
    reads(first, "of recent samples are unfamiliar")


def make_a_key(person):
    person.page.goto(f"{person.url}/admin/accounts/machine")
    person.page.get_by_role("checkbox", name="read See results").last.check()
    person.page.get_by_label("What it is for").fill("The dashboard")
    person.press("Make key")
    reads(person, "Copy it now")
    person.page.reload()
    reads(person, "No second key was made")
    person.press("Back to the account", "link")
    expect(person.page.get_by_role("row", name="The dashboard")).to_have_count(1)


def find_and_erase(person):
    page = person.page
    page.goto(f"{person.url}/admin/audit?case=MRN-4&action=release.final")
    person.press("ACC-4", "link")
    page.wait_for_url("**/results/*")
    page.goto(f"{person.url}/admin/patient-data")
    page.get_by_label("Days that inputs are kept").fill("90")
    person.press("Save")
    person.see("The periods are saved")
    page.get_by_label("A patient, with all").check()
    page.get_by_label("Accession or patient ID").fill("MRN-4")
    person.press("Show what would be erased")
    person.see("ACC-4")
    page.get_by_label("Reason").fill("Consent withdrawn.")
    person.press("Erase")
    reads(person, "It is erased")
    page.goto(f"{person.url}/admin/audit?verify=true")
    person.see("The chain is intact")
    expect(page.locator("main")).not_to_contain_text("ACC-4")


def follow_trainings(person, trainer, server):
    cohort = trainer.upload(*synthetic_cohort(per_class=4, genes=20))
    first, second = trainer.start(cohort), trainer.start(cohort)
    person.press("Train", "link")
    reads(person, "Queued")
    trainer.post(f"trainings/{first}/cancel")
    reads(person, "Cancelled")
    person.page.goto(f"{person.url}/train/trainings/{second}")
    server.popen.kill()
    reads(person, "The server is not answering")


@on_sqlite_only
def test_an_admins_day(page, lab, database, model, start_server):
    renamed = replace(model, label_set=replace(model.label_set, classes=("X", "Y", "Z")))
    with database.write() as connection:
        add_version(connection, "tumours", renamed, by="train")
        grant_roles(connection, "ada", [Role.ADMIN], by="tests")
        set_password(connection, "ada", hash_password(PASSWORD), by="tests")
    lab.sign(lab.result("ACC-4", patient_id="MRN-4"))
    lab.post("models/tumours/predict", body_of(synthetic_cohort(per_class=7, tissue=1)[0]))
    server, context = start_server(embedded_worker=False), page.context.browser.new_context()
    first, second = (Person(context.new_page(), server.url) for _ in range(2))
    for tab in first, second:
        tab.page.goto(server.url)
    for tab in first, second:
        tab.page.bring_to_front()
        tab.sign_in("ada")

    manage_versions(first, second)
    make_a_key(first)
    find_and_erase(first)
    for tab in first, second:
        tab.press("Log out")
        reads(tab, "You have logged out")
    second.sign_in("ada")
    follow_trainings(second, Laboratory(lab.client, lab.headers), server)
    assert first.faults == second.faults == []
