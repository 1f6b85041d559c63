"""A biopsy with normal tissue, from the training request to the dossier and the LIMS."""

from genejury_app.registry import lifecycle
from tests.service.helpers import body_of, on_sqlite_only
from tests.service.laboratory import Laboratory, work_in_process
from tests.service.lims.validators import check_hl7
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only


def biopsies(seed):
    return synthetic_cohort(classes=("A", "B", "liver"), per_class=16, effect=4.0, seed=seed)


def message_of(lab, expression):
    [result] = lab.post("models/tumours/predict", body_of(expression))["results"]
    release = lab.sign(result["id"])
    message = lab.attempt(f"predictions/{result['id']}/hl7", method="GET").text
    check_hl7(message)
    return release, message


def test_a_call_of_a_model_without_background_tells_the_lims_so(lab):
    release, message = message_of(lab, lab.expression("S-1"))
    assert (release["call"], release["composition"]) == ("A", None)
    assert "cannot tell tumour from normal tissue" in message


def test_the_studies_reach_the_dossier_and_the_tumour_share_reaches_the_lims(lab, context):
    trainer, (expression, labels) = Laboratory(lab.client, lab.headers), biopsies(1)
    cohort, other = trainer.upload(*biopsies(0)), trainer.upload(expression, labels.mask(labels.index == "S1-001", "B"))
    assert trainer.ask(cohort, studies=True, validation=False).status_code == 422
    trainer.start(cohort, background=["liver"], validation_cohort=other, studies=True, exploration=False)
    work_in_process(context)
    assert lab.get("models/tumours/versions/2")["validation"]["studies"]["dilution"]["limit"] < 0.6
    assert [each["sample"] for each in lab.get("models/tumours/versions/2/findings")["discordant"]] == ["S1-001"]
    dossier = lab.attempt("models/tumours/versions/2/report", method="GET", params={"format": "html"}).text
    assert "Calls hold down to a tumour share of" in dossier
    assert "S1-001" in dossier

    with context.database.write() as connection:
        lifecycle.approve(connection, "tumours", 2, by="approve")
        lifecycle.activate(connection, "tumours", 2, by="approve")
    tumour, liver = (biopsies(2)[0][labels.to_numpy() == name][:1].to_numpy() for name in ("B", "liver"))
    sample = expression[:1].set_axis(["S-1"]) * 0
    release, message = message_of(lab, sample + 0.5 * tumour + 0.5 * liver)
    assert (release["call"], release["composition"]["background"], release["limitations"]) == ("B", "liver", [])
    assert f"Estimated tumour share: {release['composition']['tumour_share']:.0%} of the RNA" in message
    release, message = message_of(lab, sample.set_axis(["S-2"]) + liver)
    assert release["call"] is None
    assert "too_little_tumour" in message
