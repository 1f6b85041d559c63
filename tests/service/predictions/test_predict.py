import re

import numpy as np
import pytest

from genejury import Result
from genejury_app.predictions.service import get_input
from genejury_app.predictions.tables import predictions
from tests.service.helpers import body_of, count_rows, on_sqlite_only, refusal


def results_of(response):
    assert response.status_code == 200, response.text
    return response.json()["results"]


def assert_agree(results, expected):
    assert [(each["sample"], each["outcome"], each["call"]) for each in results] == [
        (each.sample, each.outcome, each.call) for each in expected
    ]
    for result, other in zip(results, expected, strict=True):
        assert result["probabilities"] == pytest.approx(other.probabilities, abs=1e-5)


def test_all_four_forms_give_the_librarys_results(predict, active, model, samples):
    expression, labels = samples
    expected = model.predict(expression)
    assert [result.call for result in expected] == list(labels)
    reordered = expression.iloc[:, ::-1]
    forms = [
        {"json": {"samples": [{"id": name, "values": row.to_dict()} for name, row in reordered.iterrows()]}},
        {"json": body_of(reordered)},
        {"json": {"gene_order": active.gene_order, "samples": body_of(expression)["samples"]}},
        {"files": {"file": ("samples.tsv", reordered.T.to_csv(sep="\t", index_label="gene"))}},
    ]
    for form in forms:
        assert_agree(results_of(predict(**form)), expected)


def test_a_result_is_stored_as_it_was_returned_with_its_input(predict, client, database, active, samples):
    expression = samples[0].iloc[:1].copy()
    body = body_of(expression) | {"unit": "linear"}
    body["samples"][0]["values"][299] = None
    [result] = results_of(predict(json=body))
    assert result["model"] == {"name": "tumours", "version": 1, "digest": active.digest}
    assert (result["research_use"], result["created_by"], result["input"]["missing"]) == (False, "predict", ["G0299"])
    assert set(result) > set(Result.model_fields)
    assert client.get(f"/v1/predictions/{result['id']}").json() == result
    with database.read() as connection:
        stored = get_input(connection, result["id"])
    expression.iloc[0, 299] = np.nan
    np.testing.assert_array_equal(stored.values, expression.to_numpy(np.float32))
    assert stored.unit == "linear"


def test_a_candidate_classifies_at_once_for_research_use_only(client, auth, candidate, samples):
    client.headers.update(auth("predict"))
    detail = refusal(client.post("/v1/models/tumours/predict", json=body_of(samples[0])), 409)
    assert all(advice in detail for advice in ("the latest is 1", "approve", "activate"))
    example = client.get("/v1/models/tumours/versions/1/example").content
    [result] = results_of(client.post("/v1/models/tumours/versions/1/predict", content=example))
    assert result["research_use"]
    assert result["probabilities"]


@on_sqlite_only
def test_samples_with_genes_of_their_own_do_not_affect_each_other(predict, samples):
    whole, renamed, few = (row for _, row in samples[0].iloc[:3].iterrows())
    renamed, few = renamed.rename(str.lower), few.iloc[:5]
    sent = [{"id": row.name, "values": row.to_dict()} for row in (whole, renamed, few)]
    together = results_of(predict(json={"samples": sent}))
    alone = [results_of(predict(json={"samples": [sample]}))[0] for sample in sent]
    assert [(each["outcome"], each["input"]) for each in together] == [
        (each["outcome"], each["input"]) for each in alone
    ]
    assert [together[0]["outcome"], together[2]["outcome"]] == ["called", "qc_failed"]


@on_sqlite_only
def test_an_upload_takes_several_files_and_the_reading_options(predict, model, samples):
    expression = samples[0].iloc[:2]
    first, second = (row.to_csv(header=False) for _, row in expression.iterrows())
    files = [("file", (r"C:\run\P1.csv", first)), ("file", ("../P2/counts.csv", second))]
    results = results_of(predict(files=files, data={"sheet": ""}))
    assert_agree(results, model.predict(expression.set_axis(["P1", "P2"])))
    assert results_of(predict(files=files, data={"unit": "log2"}))[0]["outcome"] == "qc_failed"
    table = {"file": ("table.csv", expression.T.to_csv(index_label="gene"))}
    assert [each["sample"] for each in results_of(predict(files=table, data={"columns": "S1-001"}))] == ["S1-001"]
    assert "unit" in refusal(predict(files=files, data={"unit": "furlongs"}), 422)
    assert "colour" in refusal(predict(files=files, data={"colour": "red"}), 422)
    assert "`file`" in refusal(predict(files={"upload": ("a.csv", "x")}), 422)
    assert "name" in refusal(predict(files={"file": ("..", "x")}), 422)
    assert "genejury-" not in refusal(predict(files={"file": ("empty.csv", "")}), 422)


@pytest.fixture
def hgnc_table(tmp_path):
    path = tmp_path / "hgnc.tsv"
    path.write_text("hgnc_id\tsymbol\tprev_symbol\talias_symbol\tensembl_gene_id\nHGNC:1\tNEWNAME\tG0000\t\t\n")
    return path


class TestWithAnHgncTable:
    @pytest.fixture
    def settings_changes(self, hgnc_table):
        return {"hgnc": hgnc_table}

    @on_sqlite_only
    def test_a_renamed_gene_is_found(self, predict, samples):
        [result] = results_of(predict(json=body_of(samples[0].iloc[:1].rename(columns={"G0000": "NEWNAME"}))))
        assert result["input"]["genes_missing"] == 0


def one_sample(values, sample='"S1"'):
    return f'{{"samples": [{{"id": {sample}, "values": {values}}}]}}'


BAD_BODIES = {
    "": "Invalid JSON",
    "[]": "should be an object",
    '{"samples": []}': "no sample",
    one_sample("[1, 2]"): "which gene",
    one_sample('{"G0000": NaN}'): "G0000: Input should be a finite number",
    one_sample('{"G0000": 1e999}'): "finite number",
    one_sample('{"G0000": 1e39}'): r"1e\+39.*too large",
    one_sample('{"G0000": 1' + "0" * 5000 + "}"): "Invalid JSON",
    one_sample('{"G0000": "7"}'): "valid number",
    one_sample('{"G0000": true}'): "valid number",
    one_sample('{"G0000": [1]}'): "valid number",
    one_sample('[1, "7"]'): "array.1: Input should be a valid number",
    one_sample("[1, true]"): "array.1: Input should be a valid number",
    one_sample("[1, NaN]"): "array.1: Input should be a finite number",
    one_sample("[[1], [2]]"): "array.0: Input should be a valid number",
    one_sample("[1, [2, 3]]"): "array.1: Input should be a valid number",
    '{"samples": [{"id": "S1", "values": {"a": 1}, "id": "S2"}]}': "repeats 'id'",
    '{"samples": [}': "Invalid JSON.*column 14",
    '{"genes": {"G0000": 1}, "samples": [{"id": "S1", "values": [1]}]}': "genes: Input should be a valid array",
    one_sample("7"): "valid array.*an object",
    one_sample('{"G0000": 1, "G0000": 2}'): "repeats 'G0000'",
    one_sample('{"G0000": 1}', r'"a\u0000"'): "NUL",
    one_sample('{"G0000": 1}', r'"\ud800"'): "Invalid JSON",
    one_sample('{"G0000": 1}', '""'): "no ID",
    one_sample('{"G0000": 1}', "7"): "valid string",
    one_sample('{"G0000": 1}', f'"{"x" * 256}"'): "longer than 255",
    one_sample("[" * 100_000 + "]" * 100_000): "Invalid JSON",
    '{"genes": ["G0000"], "samples": [{"id": "S1", "values": [1, 2]}]}': "2 values for 1 genes",
    '{"gene_order": "sha256:0", "samples": [{"id": "S1", "values": [1]}]}': "not that of tumours version 1",
    '{"gene_order": "", "genes": [], "samples": [{"id": "S1", "values": []}]}': "Both",
    '{"samples": [{"id": "S1", "values": {"a": 1}}, {"id": "S1", "values": {"b": 1}}]}': "Duplicate sample",
    '{"units": "tpm", "samples": [{"id": "S1", "values": {"a": 1}}]}': "units",
}


def test_a_bad_body_is_refused_with_its_cause_and_nothing_is_stored(predict, database):
    for body, cause in BAD_BODIES.items():
        assert re.search(cause, refusal(predict(content=body), 422)), body[:80]
    assert "in the body" in refusal(predict(content=one_sample("{}"), params={"unit": "tpm"}), 422)
    assert count_rows(database, predictions) == 0


def test_what_is_not_in_the_registry_is_not_found(predict, client):
    for path in ("other", "tumours/versions/2"):
        refusal(client.post(f"/v1/models/{path}/predict", content=one_sample("{}")), 404)
    for path in ("a%00", "tumours/versions/latest", f"tumours/versions/{10**30}"):
        assert client.post(f"/v1/models/{path}/predict", content=one_sample("{}")).status_code in {404, 422}


def test_odd_text_stays_text(predict, client):
    name = "<b>'\"; -- \\ é\U0001f9ec\n"
    [result] = results_of(predict(json={"samples": [{"id": name, "values": {"gene\0": 1}}]}))
    assert client.get("/v1/predictions", params={"sample": name}).json()["items"] == [result]
    assert result["sample"] == name


def test_the_list_is_newest_first_and_filters(predict, client, samples):
    called = results_of(predict(json=body_of(samples[0])))
    failed = results_of(predict(content=one_sample("{}")))

    def listed(**query):
        return client.get("/v1/predictions", params=query).json()

    first = listed(limit=4, model="tumours", version=1)
    assert first["items"] + listed(cursor=first["next_cursor"])["items"] == [*failed, *reversed(called)]
    assert listed(outcome="qc_failed")["items"] == failed
    assert listed(sample="S1-002", model="tumours", outcome="called")["items"] == [called[2]]
    assert listed(sample="S1-002", version=2)["items"] == []
    assert listed(model="other") == {"items": [], "next_cursor": None, "previous_cursor": None, "total": 0}


@on_sqlite_only
def test_a_broken_form_is_refused(predict):
    for options, body in [("", b"--b--"), ("; boundary=b", b"junk"), ("; boundary=b", b"--b\r\n:\r\n")]:
        refusal(predict(content=body, headers={"Content-Type": f"multipart/form-data{options}"}), 400)
