"""A bundle without fingerprints is held against its training cohort, if that is stored."""

from pathlib import Path

import pytest

from tests.service.helpers import on_sqlite_only
from tests.service.laboratory import expect
from tests.stored.write import cohort

STORED = Path(__file__).parents[2] / "stored" / "0.2.0"


@on_sqlite_only
@pytest.mark.parametrize("bundles", [["efunn"], ["efunn", "updated"]])
def test_an_uploaded_bundle_of_format_1_is_not_validated_on_its_stored_training_samples(lab, run, bundles):
    for name in bundles:
        expect(lab.post("models/tumours/versions", files={"file": (STORED / f"{name}.gjb").read_bytes()}), 201)

    def validate(samples):
        return run(samples, kind="validate", parent=len(bundles))

    def report_on(samples):
        return lab.get(f"models/tumours/versions/{validate(samples)['version']}")["validation"]

    new = lab.upload(*cohort(7))
    assert "could not be checked" in report_on(new)["cautions"][0]

    expression, labels = cohort(0)
    lab.upload(expression, labels)
    disguised = lab.upload(expression[1:].rename(index="new-{}".format), labels[1:].rename("new-{}".format))
    assert "copies of samples" in validate(disguised)["error"]
    report = report_on(new)
    assert report["overlap_checked"] == (report["cautions"] == []) == (bundles == ["efunn"])
