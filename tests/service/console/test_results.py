import re

from genejury_app.predictions.tables import predictions
from tests.service.console.visitor import text_of
from tests.service.helpers import count_rows, on_sqlite_only
from tests.synthetic import synthetic_cohort


def dropped(expression, name="run.tsv"):
    return {"file": (name, expression.T.to_csv(sep="\t", index_label="gene"))}


def test_a_dropped_file_gives_what_was_read_and_a_row_for_each_sample(visitor, active, samples, auth):
    expression = samples[0][:1].set_axis(["<b>x</b>"])
    expression.loc["foreign"], expression.loc["empty"] = synthetic_cohort(tissue=1)[0].iloc[0], 0
    text = visitor.become("predict").submit("/classify", model="tumours", files=dropped(expression))
    assert "run.tsv The format is tsv, with 300 genes." in text
    assert re.search(r"<b>x</b> ✓ Called A >?[\d.]+% Preliminary", text)
    assert "foreign ≠ Unfamiliar No call." in text
    assert "empty ✕ QC failed No call." in text
    assert "run.tsv 3 3 unsigned None Upload, predict" in visitor.read("/classify")
    stored = visitor.client.get("/v1/predictions", headers=auth("read")).json()["items"]
    assert {(each["created_by"], each["research_use"]) for each in stored} == {("predict", False)}


@on_sqlite_only
def test_a_candidates_results_are_marked_and_cannot_be_signed(visitor, candidate, samples):
    text = visitor.become("admin").submit("/classify", model="tumours/1", files=dropped(samples[0][:1]))
    assert text.count("Research use only") == 2
    result = re.search(r'href="(/results/[^"]+)"', visitor.client.get(visitor.at).text)[1]
    assert "Called · Research use only" in visitor.read(result)
    assert "Sign out" not in visitor.read(result)
    assert visitor.attempt(f"{result}/sign-out").status_code == 409


@on_sqlite_only
def test_a_bad_upload_is_refused_in_words_and_stores_nothing(visitor, database, active, samples):
    visitor.become("predict")
    for fields, words in [
        ({"model": "tumours", "files": {"file": ("empty.tsv", "")}}, "empty.tsv"),
        ({"model": "tumours", "files": dropped(samples[0]), "unit": "furlongs"}, "Wrong reading option"),
        ({"model": "other", "files": dropped(samples[0])}, "no model named"),
        ({"model": "tumours"}, "File"),
    ]:
        response = visitor.attempt("/classify", **fields)
        assert response.is_client_error
        assert words in text_of(response.text)
    assert count_rows(database, predictions) == 0


@on_sqlite_only
def test_a_file_in_which_no_sample_can_be_judged_is_refused_with_the_cause(visitor, database, active, samples):
    expression, sheet = samples[0], "sample,lane,reads\nS1,1,3000000\nS2,2,2500000\nS3,1,2000000\n"
    ensembl = expression.rename(columns=lambda gene: f"ENSG0000000{gene[1:]}")
    visitor.become("predict")
    for fields, cause in [
        ({"files": dropped(ensembl)}, "the input has Ensembl gene IDs"),
        (
            {"files": {"file": ("sheet.csv", sheet)}},
            "may be a sample sheet. All that it has in the place of genes is 'lane'",
        ),
        ({"files": dropped(expression), "orientation": "samples-in-rows"}, "seem to be swapped"),
        ({"files": dropped(expression * 0)}, "Every gene has the same value"),
    ]:
        response = visitor.attempt("/classify", model="tumours", **fields)
        assert response.status_code == 422
        assert cause in text_of(response.text)
    assert count_rows(database, predictions) == 0


def test_a_result_is_signed_corrected_and_withdrawn(visitor, lab):
    first = lab.result("S1")
    assert "S1 ✓ Called A TUM" in visitor.become("read", "approve", account="ada").read("/worklist")
    assert "Preliminary. It has not been signed out" in visitor.read(f"/results/{first}")
    text = visitor.submit(f"/results/{first}/sign-out", comment="Fits the <i>slide</i>.")
    assert "Final. Signed out by ada" in text
    assert "Comment: Fits the <i>slide</i>." in text
    assert "Nothing is waiting" in visitor.read("/worklist")

    second = lab.predict("S1", "B")
    assert "only as a correction" in visitor.read(f"/results/{second}")
    assert "Corrected. Signed out by ada" in visitor.submit(f"/results/{second}/correct", reason="Wrong block.")
    assert "Superseded No longer valid The call was A." in visitor.read(f"/results/{first}")
    assert "Withdrawn No longer valid" in visitor.submit(f"/results/{second}/withdraw", reason="A swap.")
    assert visitor.read("/results").count("No longer valid") == 2
    assert [status for status, _ in lab.told()] == ["preliminary", "final", "corrected", "withdrawn"]


@on_sqlite_only
def test_whoever_signs_sees_the_order_and_the_patient_and_may_fill_the_comment(visitor, lab):
    result = lab.result("S1", placer_order="ORD-7", patient_id="<i>P9</i>")
    assert "Patient <i>P9</i> Collected Not given Order ORD-7" in visitor.become("admin").read(f"/results/{result}")
    lines = ["x" * 1000, "y" * 999]
    assert visitor.attempt(f"/results/{result}/sign-out", comment="\r\n".join([*lines, "z"])).status_code == 422
    visitor.submit(f"/results/{result}/sign-out", comment="\r\n".join(lines))
    assert lab.releases()[-1]["comment"] == "\n".join(lines)


def test_the_list_is_searched_and_paged(visitor, lab):
    assert "No results yet" in visitor.become("read").read("/results")
    for sample, label in ("first", "A"), ("second", None), ("third", "B"):
        lab.predict(sample, label)

    def listed(query):
        return re.findall(r"\b(first|second|third) [✓✕]", visitor.read(f"/results{query}"))

    assert listed("?sample=+second+&model=&outcome=") == ["second"]
    assert listed("?search=IR&since=2020-01-01&until=") == ["third", "first"]
    assert listed("?until=2020-01-01") == []
    assert "No result matches" in visitor.read("/results?outcome=unfamiliar")
    assert listed("?outcome=called&limit=1") == ["third"]
    following = re.search(r'rel="next" href="([^"]+)"', visitor.client.get("/results?outcome=called&limit=1").text)[1]
    assert listed(following.replace("&amp;", "&")) == ["first"]


@on_sqlite_only
def test_a_day_is_found_as_the_pages_write_it(visitor, lab):
    lab.predict("S1")
    [day] = re.findall(r"v1, (\d+ \w+ \d{4})", visitor.become("read").read("/results"))
    assert "1 result," in visitor.read(f"/results?search={day}")
    assert "No result matches" in visitor.read("/results?search=1 Jan 2001")
