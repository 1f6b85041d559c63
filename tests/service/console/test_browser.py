"""The console in real Chromium, against a real server."""

import os
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

import genejury
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.accounts.signin import hash_password, set_password
from genejury_app.registry.service import add_version
from tests import pipelines
from tests.service.console.visitor import PASSWORD, pages_of
from tests.service.helpers import on_sqlite_only
from tests.service.laboratory import cohort_files
from tests.synthetic import synthetic_cohort

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
CLASSES = ("<b>x</b>", "Łódź $a^$")
PATIENCE_MS = 120_000
DROP = """(zone, text) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "run.tsv"));
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


@pytest.fixture
def page():
    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser test needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-gpu"])
        page = browser.new_page()
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        yield page
        browser.close()


class Person:
    def __init__(self, page, url):
        self.page, self.url, self.faults = page, url, []
        page.on("pageerror", self.faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and self.faults.append(said.text))
        page.on("request", lambda asked: asked.url.startswith((url, "data:")) or self.faults.append(asked.url))

    def sign_in(self, account):
        """By keyboard alone."""
        self.page.wait_for_url("**/sign-in")
        expect(self.page.get_by_label("Account")).to_be_focused()
        self.type(account, PASSWORD)
        expect(self.page.get_by_role("link", name=account, exact=True)).to_be_visible()

    def type(self, first, second):
        """Fill in the field that has the focus and the control after it, and press Enter there."""
        self.page.keyboard.type(first)
        self.page.keyboard.press("Tab")
        self.page.keyboard.type(f"{second}\n")

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def see(self, text):
        """Wait for the text, then hold the page to WCAG, to a phone's width and to having drawn its figures."""
        expect(self.page.locator("main")).to_contain_text(text)
        self.page.wait_for_load_state()
        violations = Axe().run(self.page).response["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == [], self.page.url
        assert self.page.evaluate("[...document.images].every(image => image.naturalWidth > 0)"), self.page.url
        self.page.set_viewport_size({"width": 360, "height": 700})
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), self.page.url
        self.page.set_viewport_size({"width": 1280, "height": 700})


def train(person):
    page = person.page
    person.press("Train", "link")
    person.see("No cohorts yet")
    for field, (name, text) in cohort_files(*synthetic_cohort(classes=CLASSES, per_class=10, genes=60)).items():
        page.locator(f"input[name={field}]").set_input_files({"name": name, "mimeType": "", "buffer": text.encode()})
    person.press("Upload and check")
    page.get_by_label("Name of the model").fill("no spaces")
    person.press("Start training")
    person.see("cannot name a model")
    page.get_by_label("Name of the model").fill("tumours")
    person.press("Start training")
    person.see("Progress")
    person.press("Review version 1", "link")
    person.see("Confusion matrix")
    person.see("another account must approve it")


def approve(person):
    person.press("Models", "link")
    person.press("tumours", "link")
    person.see("Versions side by side")
    person.page.get_by_role("link", name="Version 1").first.click()
    for tab, text in ("Cohort", "Doubtful samples"), ("Rules", "EFuNN's rules"), ("Panels", "Nested accuracy"):
        person.press(tab, "link")
        person.see(text)
    for step in "Approve", "Activate":
        person.press(f"{step}…")
        person.press(step)
    expect(person.page.get_by_role("status").first).to_contain_text("now in clinical use")


def classify(person):
    draws = synthetic_cohort(classes=CLASSES, per_class=8, genes=60, seed=1)[0]
    samples = draws[:8].median().to_frame("<i>Δ-1</i>").assign(empty=0)
    person.page.get_by_label("Main").get_by_role("link", name="Classify").click()
    person.see("Drop expression files here")
    person.page.locator(".drop").evaluate(DROP, samples.to_csv(sep="\t", index_label="gene"))
    person.press("Classify")
    person.see("What was read")
    expect(person.page.get_by_role("row", name="empty")).to_contain_text("QC failed")
    person.press("Worklist", "link")
    person.see("Unsigned results")
    person.press("<i>Δ-1</i>", "link")
    person.see("Among the training samples")
    expect(person.page.locator(".headline")).to_have_text("<b>x</b>")


def download(person, name):
    with person.page.expect_download() as started:
        person.press(name, "link")
    return pages_of(started.value.path().read_bytes())


@on_sqlite_only
def test_from_sign_in_through_training_and_approval_to_a_signed_pdf(page, database, start_server):
    hashed = hash_password(PASSWORD)
    with database.write() as connection:
        for account, roles in {"ada": [Role.TRAIN, Role.APPROVE], "ben": [Role.ADMIN]}.items():
            grant_roles(connection, account, roles, by="tests")
            set_password(connection, account, hashed, by="tests")
    person = Person(page, start_server().url)
    page.goto(person.url)
    person.see("Sign in")
    person.sign_in("ada")
    train(person)
    person.press("Log out")
    person.sign_in("ben")
    approve(person)
    assert re.search("Active.*Doubtful samples.*Nested accuracy", " ".join(download(person, "Dossier as PDF")))
    classify(person)

    person.press("Sign out…")
    expect(page.get_by_label("Comment")).to_be_focused()
    person.type("Agrees with the slide.", "")
    person.see("Signed out by ben")
    [report] = download(person, "Report as PDF")
    for words in "Sample <i>Δ-1</i>", "Called · Final <b>x</b>", "Łódź $a^$", "Comment: Agrees with the slide.":
        assert words in report
    person.press("As HTML", "link")
    page.wait_for_url("**/report?format=html")
    assert len(pages_of(page.pdf(format="A4", prefer_css_page_size=True))) == 1

    for address, text in {
        "/results": "Final",
        "/models/tumours/versions/1/drift": "Median novelty",
        "/admin/accounts/ada": "Make a key",
        "/admin/destinations": "No destinations",
        "/admin/audit": "release.final",
        "/nowhere": "Not found",
    }.items():
        page.goto(person.url + address)
        person.see(text)
    assert person.faults == []


@on_sqlite_only
def test_a_pipelines_folder_is_chosen_whole_to_train_on_and_to_classify(page, database, start_server, tmp_path):
    with database.write() as connection:
        grant_roles(connection, "ada", [Role.ADMIN], by="tests")
        set_password(connection, "ada", hash_password(PASSWORD), by="tests")
        trained = genejury.train(pipelines.COUNTS, pipelines.LABELS, validate=False)
        add_version(connection, "tumours", trained, by="tests")
    folder = pipelines.save(pipelines.gdc_download() | pipelines.nf_core_results(), tmp_path / "files")
    person = Person(page, start_server().url)
    page.goto(person.url)
    person.sign_in("ada")

    def choose(address, name):
        page.goto(person.url + address)
        with page.expect_file_chooser() as dialog:
            person.press("Choose a pipeline's folder")
        dialog.value.set_files(folder / name)
        expect(page.locator(".chosen").first).to_contain_text(f"{name}/")

    choose("/train", "gdc")
    page.locator("[name=labels]").set_input_files(folder / "gdc_sample_sheet.tsv")
    page.locator("form:has([name=labels]) button:not([type=button])").click()
    expect(page.locator("main")).to_contain_text("TCGA-B")
    choose("/classify", "results")
    page.locator("[name=model]").select_option("tumours/1")
    person.press("Classify")
    for sample in ("N1", "N2"):
        expect(page.get_by_role("link", name=sample, exact=True)).to_be_visible()
    assert person.faults == []
