import io
import json
import zipfile
from dataclasses import make_dataclass, replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

import genejury
from genejury.bundle import archive
from genejury.bundle.archive import Archive
from genejury.data.records import Attribute, record
from genejury.recipes import BUILT_IN
from tests.synthetic import synthetic_cohort


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as bundle:
        for name, member in members.items():
            bundle.writestr(name, member)
    return content.getvalue()


def with_manifest(model, change):
    members = members_of(model.to_bytes())
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    return zipped(members | {"manifest.json": json.dumps(manifest)})


@pytest.mark.parametrize("recipe", BUILT_IN)
def test_a_saved_model_loads_whole(recipe, new_samples, tmp_path):
    model = genejury.train(*synthetic_cohort(per_class=6), recipe=recipe, validate=recipe == "jury")
    model.save(tmp_path / "model.gjb")
    loaded = genejury.load(tmp_path / "model.gjb")
    assert loaded.predict(new_samples[0]) == model.predict(new_samples[0])
    assert (loaded.digest, loaded.recipe, loaded.lineage) == (model.digest, model.recipe, model.lineage)
    assert loaded.validation == model.validation
    assert [path.name for path in tmp_path.iterdir()] == ["model.gjb"]


def test_a_bundle_holds_no_identifier_and_no_profile():
    expression, labels = synthetic_cohort(per_class=5)
    model = genejury.train(expression, labels, patients=[f"patient-{sample}" for sample in labels.index])
    _, manifest, arrays = Archive.read(model.to_bytes(), name="it", versions=[2])
    assert not [name for name in (*labels.index, "patient-") if name in json.dumps(manifest)]
    profiles = np.vstack([expression, model.normaliser.apply(expression.to_numpy(np.float32))])
    stored = np.vstack([array for array in arrays.values() if array.shape[-1:] == (300,) and array.ndim < 3])
    assert not np.isclose(stored[:, None], profiles).mean(axis=2).max() > 0.1


@given(st.data())
def test_a_bundle_with_any_byte_changed_is_refused_or_is_the_same_model(jury_model, data):
    content = bytearray(jury_model.to_bytes())
    content[data.draw(st.integers(0, len(content) - 1) | st.integers(-3000, -1))] ^= data.draw(st.integers(1, 255))
    try:
        digest = genejury.load(bytes(content)).digest
    except genejury.BundleError:
        return
    assert digest == jury_model.digest


@pytest.mark.parametrize("content", [b"", b"gene,S1\n", zipped({"notes.txt": "x"}), zipped({"manifest.json": "[1]"})])
def test_another_kind_of_file_is_refused_by_name(content, tmp_path):
    (tmp_path / "other.gjb").write_bytes(content)
    with pytest.raises(genejury.BundleError, match=r"other\.gjb is damaged, or is not a GeneJury bundle"):
        genejury.load(tmp_path / "other.gjb")


def test_a_missing_file_is_refused_by_name(tmp_path):
    with pytest.raises(genejury.BundleError, match=r"lost\.gjb cannot be opened"):
        genejury.load(tmp_path / "lost.gjb")


def test_an_unknown_format_version_is_refused_by_its_number(jury_model):
    with pytest.raises(genejury.BundleError, match=r"format version 99.*Upgrade"):
        genejury.load(with_manifest(jury_model, lambda manifest: manifest.update(format_version=99)))


def test_an_edited_manifest_does_not_match_its_digest(jury_model):
    with pytest.raises(genejury.BundleError, match="do not match its digest"):
        genejury.load(with_manifest(jury_model, lambda manifest: manifest["model"]["label_set"]["classes"].reverse()))


def test_a_model_that_no_longer_gives_its_probes_results_fails_its_self_check(jury_model):
    _, manifest, arrays = Archive.read(jury_model.to_bytes(), name="it", versions=[2])
    arrays[manifest["model"]["classifier"]["ensemble"]["members"]["wide:1"]["biases"]][0] += 0.1
    with pytest.raises(genejury.BundleError, match="self-check"):
        genejury.load(Archive.write(manifest, arrays).content)


@pytest.mark.parametrize("place", ["", "model", "model.recipe", "model.classifier.ensemble.members.efunn.nodes"])
def test_a_key_that_this_release_does_not_know_is_refused(jury_model, place):
    _, manifest, arrays = Archive.read(jury_model.to_bytes(), name="it", versions=[2])
    reduce(getitem, filter(None, place.split(".")), manifest)["later"] = 1
    with pytest.raises(genejury.BundleError, match=r"does not know: '.*later'. Upgrade"):
        genejury.load(Archive.write(manifest, arrays).content)


def test_a_bundle_with_a_method_of_a_later_release_asks_for_an_upgrade(jury_model):
    _, manifest, arrays = Archive.read(jury_model.to_bytes(), name="it", versions=[2])
    manifest["model"]["recipe"]["later"] = manifest["model"]["classifier"]["ensemble"]["members"]["later"] = {}
    with pytest.raises(genejury.BundleError, match=r"does not know: 'model.recipe.later'. Upgrade"):
        genejury.load(Archive.write(manifest, arrays).content)


def test_a_model_whose_limits_give_other_outcomes_fails_its_self_check(jury_model):
    _, manifest, arrays = Archive.read(jury_model.to_bytes(), name="it", versions=[2])
    assert "called" in {probe["outcome"] for probe in manifest["probe_results"]}
    manifest["model"]["classifier"]["signal_needed"] = 1e9
    with pytest.raises(genejury.BundleError, match="self-check"):
        genejury.load(Archive.write(manifest, arrays).content)


def test_a_bundle_of_format_1_can_be_written_again_in_format_2_with_the_same_results():
    folder = Path(__file__).parents[2] / "stored" / "0.2.0"
    old, samples = genejury.load(folder / "adapted.gjb"), genejury.read_expression(folder / "samples.csv")
    assert genejury.load(replace(old).to_bytes()).predict(samples) == old.predict(samples)


def test_a_stored_key_can_outlive_its_attributes_name_and_no_field_can_be_forgotten():
    renamed = make_dataclass("Renamed", [("new_name", float)])
    schema = TypeAdapter(record(renamed, old_key=Attribute("new_name", float)))
    assert schema.dump_python(renamed(1.5)) == {"old_key": 1.5}
    assert schema.validate_python({"old_key": 1.5}) == renamed(1.5)
    with pytest.raises(TypeError, match="new_name"):
        record(renamed)


def test_a_pickle_is_never_opened_even_under_a_right_digest(jury_model, monkeypatch):
    _, manifest, arrays = Archive.read(jury_model.to_bytes(), name="it", versions=[2])
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], object), allow_pickle=True)
    monkeypatch.setattr(archive, "_npy", lambda _array: pickled.getvalue())
    with pytest.raises(genejury.BundleError, match="other than plain arrays"):
        genejury.load(Archive.write(manifest, arrays).content)


def test_a_bundle_that_unpacks_past_the_limit_is_refused(jury_model, monkeypatch):
    monkeypatch.setattr(archive, "LARGEST_BUNDLE", 1000)
    with pytest.raises(genejury.BundleError, match="unpacks to more"):
        genejury.load(jury_model.to_bytes())


def test_the_self_check_holds_where_the_probes_would_fail_quality_control():
    expression, labels = synthetic_cohort(per_class=6)
    model = genejury.train(expression, labels, validate=False)
    _, manifest, arrays = Archive.read(replace(model, probes=model.probes / 1e4).to_bytes(), name="it", versions=[2])
    arrays[manifest["model"]["classifier"]["ensemble"]["members"]["wide:1"]["biases"]][0] += 0.1
    with pytest.raises(genejury.BundleError, match="self-check"):
        genejury.load(Archive.write(manifest, arrays).content)


def test_numpys_numbers_can_be_stored_as_settings():
    model = genejury.train(*synthetic_cohort(), seed=np.int64(2), sureness=np.float32(0.5), validate=False)
    loaded = genejury.load(model.to_bytes())
    assert (loaded.seed, loaded.recipe.sureness) == (2, 0.5)
