"""A result with a family and no class, from the labels table to the LIMS."""

import csv

import numpy as np
import pytest

from genejury_app.registry import lifecycle
from genejury_app.registry.service import get_served
from genejury_app.training.service import get_training
from tests.service.console.visitor import Visitor
from tests.service.helpers import body_of
from tests.service.laboratory import Laboratory, work_in_process
from tests.service.lims.validators import check_hl7
from tests.synthetic import related_cohort


@pytest.fixture
def with_families(lab, context):
    """Version 2 of `tumours`, with families from both the table and the request, is active."""
    expression, labels = related_cohort()
    trainer = Laboratory(lab.client, lab.headers)
    cohort = trainer.upload(expression, labels.to_frame().assign(parent=labels.map({"A": "AB", "B": "AB"})))
    assert trainer.ask(cohort, families={"E": "AB"}).status_code == 422
    trainer.start(cohort, families={"AB": "ABC", "C": "ABC"}, gene_names={"G0000": "Alpha"}, exploration=False)
    work_in_process(context)
    with context.database.write() as connection:
        assert get_served(connection, "tumours", 2).model.gene_names == {"G0000": "Alpha"}
        lifecycle.approve(connection, "tumours", 2, by="approve")
        lifecycle.activate(connection, "tumours", 2, by="approve")


def test_a_family_reaches_the_lims_with_its_own_code_and_changes_no_other(lab, with_families):
    expression, labels = related_cohort(seed=1)
    between = np.sqrt(expression[labels == "A"][:1] * expression[labels == "B"][:1].to_numpy()).set_axis(["S-1"])
    [result] = lab.post("models/tumours/predict", body_of(between))["results"]
    release, codes = lab.sign(result["id"]), lab.get("models/tumours/codes")
    assert (codes["classes"], codes["families"]) == (
        {"A": 101, "B": 102, "C": 103, "D": 104},
        {"AB": 1001, "ABC": 1002},
    )
    assert (release["call"], release["family"], release["family_code"]) == (None, "AB", 1001)
    assert release["code"] == codes["refusals"][result["outcome"]]

    message = lab.attempt(f"predictions/{result['id']}/hl7", method="GET").text
    check_hl7(message)
    assert "TUM_FAMILY^Family^L||AB|" in message
    assert "TUM_FAMILY_CODE^Family code^L||1001|" in message
    [row] = csv.DictReader(lab.attempt("releases.csv", method="GET").text.splitlines(keepends=True))
    assert (row["class"], row["family"], row["family_code"]) == ("", "AB", "1001")

    assert lab.get("models/tumours/versions/2/drift")["families"]["AB"]["recent"]["count"] == 1
    [change] = lab.get("models/tumours/versions/1/comparison")["changes"]
    assert (change["active"]["family"], change["candidate"]["family"]) == ("AB", None)

    withdrawn = lab.post(f"predictions/{result['id']}/withdraw", {"reason": "Wrong specimen."})
    assert (withdrawn["family"], withdrawn["family_code"], withdrawn["differential"]) == (None, None, [])

    tensor = {"name": "values", "datatype": "FP32", "shape": [1, 300], "data": between.to_numpy().ravel().tolist()}
    genes = {"name": "genes", "datatype": "BYTES", "shape": [300], "data": list(between.columns)}
    request = {"inputs": [tensor, genes], "outputs": [{"name": "family"}]}
    reply = lab.client.post("/v2/models/tumours/infer", json=request, headers=lab.headers).json()
    assert reply["outputs"][0]["data"] == ["AB"]


def test_the_training_form_takes_families_background_and_gene_names(lab, database):
    cohort = Laboratory(lab.client, lab.headers).upload(*related_cohort())
    fields = {"model": "new", "recipe": "jury", "families": "A = AB\r\nB = AB\r\n", "background": ["D"]}
    names = {"gene_names": ("names.csv", "gene,symbol\nG0000,Alpha\n")}
    visitor = Visitor(lab.client, database).become("train")
    assert visitor.attempt(f"/train/cohorts/{cohort}/trainings", files=names, **fields).status_code == 303
    with database.read() as connection:
        plan = get_training(connection, lab.items("trainings")[0]["id"]).plan
    assert (plan.families, plan.background, plan.gene_names) == ({"A": "AB", "B": "AB"}, ["D"], {"G0000": "Alpha"})
