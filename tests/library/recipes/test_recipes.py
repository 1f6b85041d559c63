import pytest

import genejury
from tests.synthetic import synthetic_cohort


def test_a_recipe_of_ones_own_is_read_from_toml_and_kept_in_the_bundle(tmp_path):
    path = tmp_path / "small.toml"
    path.write_text('name = "small"\nsureness = 0.9\n[committee]\nnetworks = 3\n', encoding="utf-8-sig")
    expression, labels = synthetic_cohort()
    model = genejury.load(genejury.train(expression, labels, recipe=path, validate=False).to_bytes())
    [result] = model.predict(expression[:1])
    assert (model.recipe.name, model.recipe.sureness) == ("small", 0.9)
    assert (len(result.committee.members), result.efunn, result.melm) == (3, None, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[committee", "not valid TOML"),
        pytest.param("a = " + "9" * 5000, "not valid TOML", id="endless number"),
        ("", "at least one method"),
        ("[committee]\nnetwerks = 3", "committee.netwerks"),
        ("sureness = 90\n[efunn]", "sureness"),
        ("[efunn]\n[wide]", r"\[wide\] needs \[melm\]"),
        ("[efunn]\n[preprocessing]\nmin_fold_change = 2", "ranks have no fold change"),
        ("[efunn]\n[preprocessing]\nfloor = 9\nceiling = 2", "floor must be below"),
    ],
)
def test_a_faulty_recipe_is_refused_with_its_cause(text, cause):
    with pytest.raises(genejury.InputError, match=cause):
        genejury.Recipe.from_toml(text)


def test_an_unknown_name_lists_the_built_in_recipes():
    with pytest.raises(genejury.InputError, match=r"'jurry'.*'jury', 'committee'"):
        genejury.load_recipe("jurry")
