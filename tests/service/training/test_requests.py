import pytest

from genejury_app.training.tables import trainings
from tests.service.helpers import count_rows, on_sqlite_only, refusal
from tests.service.laboratory import expect
from tests.synthetic import synthetic_cohort


@pytest.fixture
def cohort(lab):
    return lab.upload(*synthetic_cohort())


@on_sqlite_only
def test_a_recipe_is_a_name_or_its_text_or_its_settings(lab, cohort):
    def recipe_of(**request):
        return lab.training(lab.start(cohort, **request))["plan"]["recipe"]

    assert (recipe_of()["name"], recipe_of(recipe="melm")["name"]) == ("jury", "melm")
    assert recipe_of(recipe="[efunn]\ngenes = 7") == recipe_of(recipe={"efunn": {"genes": 7}})
    assert recipe_of(sureness=0.9)["sureness"] == 0.9


@on_sqlite_only
@pytest.mark.parametrize("name", ["recipe.toml", "[a]=b.toml"])
def test_a_recipe_is_never_a_path_on_the_server(lab, cohort, tmp_path, name):
    (tmp_path / name).write_text("[efunn]")
    assert "recipe" in refusal(lab.ask(cohort, recipe=str(tmp_path / name)), 422)


@on_sqlite_only
def test_a_request_that_cannot_work_is_refused_at_once(lab, cohort, candidate, database):
    other, same = lab.upload(*synthetic_cohort(seed=1)), lab.upload(*synthetic_cohort())
    update, adapt = {"kind": "update", "parent": 1}, {"kind": "adapt", "parent": 1}
    for request, status, cause in [
        ({"model": "a b"}, 422, "cannot name a model"),
        ({"recipe": {"efunn": {"gene": 7}}}, 422, "efunn.gene"),
        ({"recipe": "[efunn"}, 422, "not valid TOML"),
        ({"recipe": ""}, 422, "no recipe ''"),
        ({"seed": -1}, 422, "seed"),
        ({"parent": 1}, 422, "has a `parent`"),
        ({"kind": "update"}, 422, "has a `parent`"),
        ({"incremental": True}, 422, "Only an update"),
        ({"validation": False, "shuffled_control": True}, 422, "part of cross-validation"),
        ({"validation": False, "validation_cohort": other}, 422, "of no use"),
        ({"validation_cohort": same}, 422, "Use other samples"),
        ({"validation_cohort": "unknown"}, 404, "no cohort"),
        (adapt, 422, "needs a `validation_cohort`"),
        (adapt | {"validation_cohort": other, "seed": 1}, 422, "keeps its parent's"),
        (update | {"parent": 2}, 404, "no version 2"),
        (update, 409, "uploaded bundle"),
        (update | {"incremental": True, "validation_cohort": other}, 422, "Only EFuNN"),
    ]:
        assert cause in refusal(lab.ask(cohort, **request), status), request
    assert count_rows(database, trainings) == 0


@pytest.mark.parametrize("settings_changes", [{"max_queued_trainings": 2}])
def test_a_full_queue_refuses_new_work_but_answers_a_retry(lab, cohort):
    first, second = lab.start(cohort, key="first"), lab.start(cohort)
    assert "GENEJURY_MAX_QUEUED_TRAININGS" in refusal(lab.ask(cohort), 429)
    assert 'genejury_trainings{state="queued"} 2.0' in lab.client.get("/metrics", headers=lab.headers).text
    retry = lab.ask(cohort, key="first")
    assert (retry.json()["id"], retry.headers["location"]) == (first, f"/v1/trainings/{first}")

    expect(lab.post(f"trainings/{first}/cancel"), 200)
    third = lab.start(cohort)
    assert [each["id"] for each in lab.get("trainings", state="queued")["items"]] == [third, second]


@on_sqlite_only
def test_an_uploaded_bundle_has_no_findings(lab, candidate):
    for part in ("findings", "exploration"):
        refusal(lab.client.get(f"/v1/models/tumours/versions/1/{part}", headers=lab.headers), 404)


@on_sqlite_only
@pytest.mark.parametrize("settings_changes", [{"training_memory_bytes": 500_200_000}])
def test_a_cohort_that_would_not_fit_in_memory_is_refused_before_it_is_queued(lab):
    small, large = (lab.upload(*synthetic_cohort(genes=genes)) for genes in (100, 300))
    assert "10,800 values needs about 0.5 GB" in refusal(lab.ask(large), 413)
    assert lab.get("trainings")["items"] == []
    assert lab.ask(small).status_code == 202
