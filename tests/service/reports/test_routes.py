from tests.service.console.visitor import pages_of, text_of
from tests.service.helpers import body_of, on_sqlite_only, refusal
from tests.service.laboratory import Laboratory, work_in_process
from tests.synthetic import synthetic_cohort


def test_a_stored_results_report_says_whether_it_is_signed(client, auth, active, samples):
    body = body_of(samples[0][:1].set_axis(['../"Ü 1']))
    [result] = client.post("/v1/models/tumours/predict", json=body, headers=auth("predict")).json()["results"]
    path = f"/v1/predictions/{result['id']}"
    page = client.get(f"{path}/report", headers=auth("read"))
    assert "Called · Preliminary" in text_of(page.text)
    assert page.headers["content-security-policy"].startswith("default-src 'none'")
    client.post(f"{path}/sign-out", headers=auth("approve", account="ada")).raise_for_status()
    pdf = client.get(f"{path}/report", headers=auth("read") | {"Accept": "application/pdf"})
    assert pdf.headers["content-disposition"] == "attachment; filename*=UTF-8''____%C3%9C_1~a7181e8d-final.pdf"
    assert "Final. Signed out by ada" in pages_of(pdf.content)[0]

    client.post(f"{path}/withdraw", json={"reason": "A swap."}, headers=auth("approve")).raise_for_status()
    [text] = pages_of(client.get(f"{path}/report?format=pdf", headers=auth("read")).content)
    assert "No longer valid" in text
    assert "Probabilities" not in text
    refusal(client.get(f"{path}/report?format=docx", headers=auth("read")), 422)
    refusal(client.get("/v1/predictions/none/report", headers=auth("read")), 404)


@on_sqlite_only
def test_a_dossier_names_training_samples_only_to_those_who_may_see_cohorts(client, context, auth):
    expression, labels = synthetic_cohort(classes=("A", "B"), genes=40)
    labels["S0-000"] = "B"
    lab = Laboratory(client, auth("train"))
    lab.start(lab.upload(expression, labels), exploration=False)
    work_in_process(context)

    def dossier(role):
        return text_of(client.get("/v1/models/tumours/versions/1/report", headers=auth(role)).text)

    assert "S0-000 B A" in dossier("approve")
    assert "Candidate. Not approved." in dossier("predict")
    assert "S0-0" not in dossier("predict")
