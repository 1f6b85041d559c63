"""From Golub's training samples to results over HTTP, through the installed command alone."""

import subprocess

import pytest

from tests.service.helpers import body_of
from tests.service.processes import GENEJURY, Server, environment


@pytest.fixture(scope="module")
def golub(public_cohort):
    expression, sheet = public_cohort("golub")
    return {split: (expression.loc[rows.index], rows) for split, rows in sheet.groupby("split")}


@pytest.fixture(scope="module")
def classify(golub, tmp_path_factory):
    folder = tmp_path_factory.mktemp("main-job")
    database_url = f"sqlite:///{folder / 'genejury.db'}"

    def run(line):
        arguments = [GENEJURY, *line.split()]
        return subprocess.check_output(arguments, cwd=folder, env=environment(database_url=database_url), text=True)

    expression, sheet = golub["train"]
    expression.T.to_csv(folder / "golub.tsv.gz", sep="\t")
    sheet.to_csv(folder / "labels.csv")
    run("train golub.tsv.gz --labels labels.csv --out leukemia.gjb")
    run("models add leukemia.gjb --name leukemia")
    headers = {"Authorization": f"Bearer {run('keys create lab --role predict').strip()}"}
    with Server(folder, database_url=database_url) as server:

        def post(samples):
            reply = server.client.post("/v1/models/leukemia/versions/1/predict", json=body_of(samples), headers=headers)
            return reply.raise_for_status().json()["results"]

        yield post


def test_the_published_test_samples_are_classified_and_explained(classify, golub):
    expression, sheet = golub["test"]
    results = classify(expression)
    most_probable = [max(result["probabilities"], key=result["probabilities"].get) for result in results]
    assert (sheet["label"] == most_probable).sum() >= 32
    for result in results:
        assert sum(result["committee"]["votes"].values()) + result["committee"]["abstained"] > 0
        assert result["efunn"]["fired_rules"][0]["text"].startswith("IF ")
        assert result["melm"]["panel"]


def test_a_result_is_the_same_alone_in_a_batch_and_with_its_genes_reordered(classify, golub):
    expression = golub["test"][0]
    for row, in_batch in enumerate(classify(expression)):
        (alone,) = classify(expression.iloc[[row]].sample(frac=1, axis=1, random_state=row % 2))
        assert (alone["outcome"], alone["call"]) == (in_batch["outcome"], in_batch["call"])
        assert alone["probabilities"] == pytest.approx(in_batch["probabilities"], abs=1e-5)
        assert alone["committee"] == in_batch["committee"]


def test_lymphomas_get_no_class_and_a_reason(classify, public_cohort):
    results = classify(public_cohort("shipp")[0])
    refused = [result for result in results if result["call"] is None and result["reasons"]]
    assert len(refused) >= 0.8 * len(results)
    assert {result["input"]["genes_missing"] for result in results} == {0}
