import csv
from datetime import UTC, datetime, timedelta

from tests.service.helpers import body_of, on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort


def test_a_result_is_found_by_part_of_any_of_its_ids_and_by_its_day_call_and_status(lab):
    lab.sign(lab.result("TCGA-H2-A3RI-01", "A", patient_id="Müller-77", placer_order="ORD-311"))
    lab.predict("100%_pure", "B")
    both, ordered, other = ["100%_pure", "TCGA-H2-A3RI-01"], ["TCGA-H2-A3RI-01"], ["100%_pure"]
    made = datetime.fromisoformat(lab.items("predictions")[0]["created_at"]).astimezone(UTC)
    today, day = made.date(), timedelta(days=1)
    for query, expected in [
        *(({"search": text}, ordered) for text in ("a3ri", " A3RI ", "MÜLLER", "ord-3")),
        *(({"search": text}, other) for text in ("%", "_")),
        ({"search": "nobody"}, []),
        ({"search": str(today)}, both),
        ({"since": str(today), "until": str(today)}, both),
        ({"since": str(today + day)}, []),
        ({"until": str(today - day)}, []),
        ({"since": made.isoformat()}, other),
        ({"call": "B"}, other),
        ({"status": "final"}, ordered),
        ({"status": "preliminary", "search": "0"}, other),
    ]:
        found = lab.get("predictions", **query)
        assert ([each["sample"] for each in found["items"]], found["total"]) == (expected, len(expected)), query


@on_sqlite_only
def test_a_filter_that_makes_no_sense_is_refused(lab):
    for path in "predictions", "predictions.csv":
        for query in {"since": "last week"}, {"status": "done"}, {"search": "\0"}, {"patient": "P1"}:
            refusal(lab.attempt(path, method="GET", params=query), 422)


def test_pages_lead_both_ways(lab):
    lab.post("models/tumours/predict", body_of(synthetic_cohort(per_class=3, seed=5)[0]))
    pages = [lab.get("predictions", limit=4)]
    while cursor := pages[-1]["next_cursor"]:
        pages.append(lab.get("predictions", limit=4, cursor=cursor))
    assert [(len(page["items"]), page["total"]) for page in pages] == [(4, 9), (4, 9), (1, 9)]
    assert [lab.get("predictions", limit=4, cursor=page["previous_cursor"]) for page in pages[1:]] == pages[:-1]
    assert pages[0]["previous_cursor"] is None


@on_sqlite_only
def test_the_export_has_every_match_runs_no_formula_and_gives_no_withdrawn_call(lab, monkeypatch):
    monkeypatch.setattr("genejury_app.cases.search._EXPORTED_AT_ONCE", 2)
    lab.sign(withdrawn := lab.result("S1", patient_id="=P1"))
    lab.post(f"predictions/{withdrawn}/withdraw", {"reason": "A swap."})
    lab.predict("S2", "B"), lab.predict("S3", None), lab.predict("other")
    rows = csv.DictReader(lab.attempt("predictions.csv?search=s", method="GET").text.splitlines())
    assert [(row["sample"], row["patient_id"], row["status"], row["outcome"], row["call"]) for row in rows] == [
        ("S3", "", "preliminary", "qc_failed", ""),
        ("S2", "", "preliminary", "called", "B"),
        ("S1", "'=P1", "withdrawn", "", ""),
    ]
    assert lab.items("audit", action="results.exported")[0]["details"]["count"] == 3
