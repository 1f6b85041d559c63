"""A laboratory's day in real Chromium: a run with a failed control and a copy, two pathologists, and an order."""

import zipfile

import pandas as pd
from playwright.sync_api import expect

from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.signin import open_session
from genejury_app.console.access import SESSION
from tests.service.console.test_browser import Person, page
from tests.service.helpers import on_sqlite_only

__all__ = ["page"]

DROP = """(zone, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name, {lastModified: 0}));
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


class Colleague(Person):
    def __init__(self, page, url, database, account, *roles):
        super().__init__(page, url)
        with database.write() as connection:
            grant_roles(connection, account, list(roles), by="tests")
            page.context.add_cookies([{"name": SESSION, "value": open_session(connection, account), "url": url}])

    def go(self, address):
        self.page.goto(self.url + address)

    def reads(self, text):
        expect(self.page.locator("main")).to_contain_text(text)

    def drop(self, name, expression):
        self.page.locator(".drop").evaluate(DROP, [name, expression.T.to_csv(sep="\t", index_label="gene")])

    def decide(self, button, reason=None):
        self.press(f"{button}…")
        dialog = self.page.locator(":popover-open")
        if reason:
            dialog.get_by_label("Reason").fill(reason)
        dialog.get_by_role("button", name=button, exact=True).click()

    def download(self, name):
        with self.page.expect_download() as started:
            self.press(name, "link")
        return started.value.path()


def define_a_control(ada):
    ada.go("/runs/controls")
    ada.page.get_by_label("Sample ID").fill("CTRL*")
    ada.page.get_by_label("Expected").select_option(label="tumours: A")
    ada.press("Add control")
    ada.reads("It has no result yet")


def upload_the_wrong_file_and_then_a_run(ada, lab):
    ada.go("/classify")
    ada.drop("ensembl.tsv", lab.expression("S1").rename(columns=lambda gene: f"ENSG0000000{gene[1:]}"))
    ada.press("Classify")
    expect(ada.page.get_by_role("alert")).to_contain_text("the input has Ensembl gene IDs")
    assert lab.items("predictions") == lab.items("runs") == []
    ada.go("/classify")
    ada.page.get_by_label("Name of the run").fill("Monday")
    for _ in range(2):
        ada.drop("patients.tsv", pd.concat([lab.expression("TCGA-A3RI", "C"), lab.expression("S2", "C")]))
    ada.drop("control.tsv", lab.expression("CTRL-1", "B"))
    ada.press("Classify")
    ada.see("A control failed")
    ada.reads("TCGA-A3RI is the same as S2")


def sign_one_after_another(ada):
    ada.decide("Accept the run", "The control had expired.")
    ada.press("First unsigned", "link")
    ada.see("The same profile as sample S2")
    ada.decide("Sign out")
    ada.reads("Signed out by ada")
    ada.press("Next unsigned", "link")
    ada.decide("Dismiss", "A copy.")
    ada.reads("Set aside by ada")
    ada.press("Monday", "link")
    assert zipfile.ZipFile(ada.download("All reports")).namelist() == ["TCGA-A3RI-final.pdf", "CTRL-1-control.pdf"]
    assert len(ada.download("Table as CSV").read_text().splitlines()) == 4
    ada.go("/runs/controls")
    ada.see("0 of its latest 1 result passed")


def find_and_withdraw_while_a_colleague_corrects(ada, ben):
    for person in ada, ben:
        person.go("/results")
        person.page.get_by_label("Sample, patient or order").fill("a3ri")
        person.press("Search")
        person.reads("1 result,")
        person.press("TCGA-A3RI", "link")
    ada.decide("Withdraw", "A swap.")
    ada.reads("Taken back by ada")
    ben.decide("Issue a correction", "Wording.")
    expect(ben.page.locator(":popover-open").get_by_role("alert")).to_contain_text("has changed since you saw it")


def order_attach_and_choose(ada, lab):
    lab.profile("S1042", "A")
    ada.go("/worklist")
    ada.press("Place an order", "link")
    typed = {"Accession": "S-1042", "Patient ID": "P-9", "Day of collection": "2027-01-01", "Time of": "09:30"}
    for label, text in typed.items():
        ada.page.get_by_label(label).fill(text)
    ada.press("Place order")
    ada.press("Attach to an order…", "link")
    ada.page.get_by_role("combobox").select_option(label="S-1042, TUM, patient P-9")
    ada.page.get_by_label("Reason").fill("The hyphen was left out.")
    ada.press("Attach")
    ada.reads("The profile is attached")
    lab.work()
    lab.predict("S-1042", "B")
    ada.go("/worklist")
    ada.press("Start with the oldest", "link")
    ada.decide("Keep this result", "The other block had little tumour.")
    ada.press("Sign out…")
    for words in "P-9", "1 Jan 2027, 09:30", "came as sample 'S1042'":
        expect(ada.page.locator(":popover-open")).to_contain_text(words)


def close_a_test(ada, lab):
    ada.go("/admin/test-codes")
    ada.press("Change…")
    ada.page.get_by_label("Take new orders").uncheck()
    ada.press("Change")
    ada.reads("Closed")
    assert [(test["name"], test["enabled"]) for test in lab.items("test-codes")] == [("TUM", False)]


@on_sqlite_only
def test_a_day_in_the_laboratory(page, lab, database, start_server):
    url = start_server(embedded_worker=False).url
    ada = Colleague(page, url, database, "ada", Role.ADMIN)
    ben = Colleague(page.context.browser.new_page(), url, database, "ben", Role.APPROVE)
    define_a_control(ada)
    upload_the_wrong_file_and_then_a_run(ada, lab)
    sign_one_after_another(ada)
    find_and_withdraw_while_a_colleague_corrects(ada, ben)
    assert lab.told() == [("final", "C"), ("withdrawn", None)]
    order_attach_and_choose(ada, lab)
    close_a_test(ada, lab)
    assert ada.faults == ben.faults == []
