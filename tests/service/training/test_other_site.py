"""A bundle goes to a second laboratory, which has no labels until it validates."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

import genejury
from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.app import create_app
from genejury_app.cli.main import app as command
from genejury_app.db.database import Database
from genejury_app.registry.service import add_version
from genejury_app.runtime.context import Context
from genejury_app.runtime.settings import Settings
from tests.service.console.visitor import Visitor
from tests.service.helpers import body_of, on_sqlite_only, refusal
from tests.service.laboratory import Laboratory, cohort_files, expect, work_in_process
from tests.synthetic import synthetic_cohort


def at_second_site(seed, per_class=10):
    """Another platform, which logs its values, has a bias for each gene, and measures two thirds of them."""
    expression, labels = synthetic_cohort(seed=seed, per_class=per_class)
    return (np.log2(expression) + np.random.default_rng(7).normal(0, 1.5, 300)).iloc[:, :200], labels


def unlabelled(expression):
    return {"file": cohort_files(expression, pd.Series())["file"]}


@pytest.fixture
def bundle(tmp_path):
    """Trained by a first service, which has a database of its own, and downloaded from it."""
    url = f"sqlite:///{tmp_path / 'first.db'}"
    with closing(Database(url)) as database:
        database.migrate()
        with database.write() as connection:
            grant_roles(connection, "origin", [Role.TRAIN], by="tests")
            key = create_key(connection, "origin", roles=[Role.TRAIN], by="tests").key
        context = Context(Settings(database_url=url, embedded_worker=False), database)
        with TestClient(create_app(context)) as client:
            origin = Laboratory(client, {"Authorization": f"Bearer {key}"})
            origin.start(origin.upload(*synthetic_cohort()), exploration=False)
            work_in_process(context)
            return client.get("/v1/models/tumours/versions/1/bundle", headers=origin.headers).content


def test_a_second_service_adapts_a_bundle_without_labels_then_validates_approves_and_classifies(
    bundle, client, auth, context
):
    alice = Laboratory(client, auth("train", "predict", "approve", account="alice"))
    bob = Laboratory(client, auth("train", "approve", account="bob"))
    expression, labels = at_second_site(3)

    def run(who, cohort, **request):
        training = who.start(cohort, **request)
        work_in_process(context)
        return who.training(training)

    def classify(path):
        return expect(alice.post(f"models/{path}/predict", json=body_of(expression)), 200)["results"]

    expect(alice.post("models/tumours/versions", files={"file": ("tumours.gjb", bundle)}), 201)
    assert {result["call"] for result in classify("tumours/versions/1")} == {None}

    references = expect(alice.post("cohorts", files=unlabelled(at_second_site(1)[0])), 201)["id"]
    adaptation = run(alice, references, kind="adapt", parent=1, validation=False)
    assert adaptation["version"] == 2
    assert any("Assumed that the references are" in warning for warning in adaptation["warnings"])
    assert all(result["research_use"] for result in classify("tumours/versions/2"))
    assert "no validation report" in refusal(bob.post("models/tumours/versions/2/approve"), 409)

    assert "no label" in refusal(bob.ask(references, kind="validate", parent=2), 422)
    assert "learns from" in run(bob, bob.upload(*at_second_site(1)), kind="validate", parent=2)["error"]
    assert run(bob, bob.upload(*at_second_site(2)), kind="validate", parent=2)["version"] == 3
    for author in (alice, bob):
        assert "another account" in refusal(author.post("models/tumours/versions/3/approve"), 403)
    carol = Laboratory(client, auth("approve", account="carol"))
    for step in ("approve", "activate"):
        expect(carol.post(f"models/tumours/versions/3/{step}"), 200)

    results = classify("tumours")
    assert not any(result["research_use"] for result in results)
    assert all(result["call"] in {labels[result["sample"]], None} for result in results)
    assert sum(result["call"] is not None for result in results) >= 20


@on_sqlite_only
@pytest.mark.usefixtures("candidate")
def test_references_may_be_partly_labelled_and_a_refusal_gives_its_reason(lab, run):
    expression, labels = at_second_site(1)
    assert "no label" in refusal(lab.post("cohorts", files=cohort_files(expression, labels[::5])), 422)
    some = lab.upload(expression, labels[::5], keep_unlabelled="true")
    assert lab.get(f"cohorts/{some}")["classes"] == {"A": 2, "B": 2, "C": 2}
    assert "no label" in refusal(lab.ask(some), 422)
    assert run(some, kind="adapt", parent=1, validation=False)["state"] == "succeeded"
    one_class = expect(lab.post("cohorts", files=unlabelled(at_second_site(1, 20)[0][:20])), 201)["id"]
    assert "one class" in run(one_class, kind="adapt", parent=1, validation=False)["error"]


@on_sqlite_only
def test_the_console_adds_adapts_validates_and_updates(client, database, context, model):
    visitor = Visitor(client, database).become("train")

    def upload(files):
        visitor.submit("/train/cohorts", files=files)
        return visitor.at.rpartition("/")[2]

    def make(path, kind, cohort):
        assert "Choose a cohort" in visitor.read(f"/models/{path}/next")
        visitor.submit(f"/models/{path}/next/{kind}", cohort=cohort, validation_cohort="")
        work_in_process(context)
        return visitor.read(visitor.at)

    assert "is added" in visitor.submit("/models", model="tumours", files={"file": ("m.gjb", model.to_bytes())})
    assert "Review version 2" in make("tumours/versions/1", "adapt", upload(unlabelled(at_second_site(1)[0])))
    assert "Assumed that the references are" in visitor.read("/models/tumours/versions/2")
    assert "Review version 3" in make("tumours/versions/2", "validate", upload(cohort_files(*at_second_site(2))))
    page = visitor.read("/models/tumours/versions/3")
    assert page.index("Assumed that the references are") < page.index("External validation")

    visitor.submit(f"/train/cohorts/{upload(cohort_files(*synthetic_cohort()))}/trainings", model="own", recipe="efunn")
    work_in_process(context)
    cases = upload(cohort_files(*synthetic_cohort(seed=4, per_class=2)))
    assert "Review version 2" in make("own/versions/1", "update", cases)


@on_sqlite_only
def test_the_service_and_the_command_convert_counts_through_a_table_of_lengths(tmp_path, settings, database, auth):
    expression, labels = synthetic_cohort()
    lengths = pd.Series(np.random.default_rng(0).lognormal(7.5, 1, 300).round(), expression.columns)
    lengths.rename_axis("gene").rename("length").to_csv(table := tmp_path / "lengths.csv")
    model = genejury.train(expression, labels, unit="fpkm", validate=False)
    model.save(tmp_path / "m.gjb")
    counts = (expression[:1] * lengths / 500).round()
    counts.T.to_csv(tmp_path / "counts.csv")

    arguments = ["predict", tmp_path / "m.gjb", tmp_path / "counts.csv", "--gene-lengths", table, "--json"]
    assert "through gene lengths" in CliRunner().invoke(command, list(map(str, arguments))).stdout
    with database.write() as connection:
        add_version(connection, "tumours", model, by="train")
    with TestClient(create_app(Context(settings.model_copy(update={"gene_lengths": table}), database))) as client:
        reply = Laboratory(client, auth("predict")).post("models/tumours/versions/1/predict", json=body_of(counts))
    assert expect(reply, 200)["results"][0]["call"] == "A"
