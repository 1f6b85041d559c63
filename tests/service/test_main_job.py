"""Train, register, serve and classify, with the real command on Golub's leukaemias."""

import subprocess

import pytest

from tests.service.helpers import body_of, on_sqlite_only
from tests.service.processes import GENEJURY, environment


@on_sqlite_only
def test_from_a_cohort_to_results_over_http(public_cohort, start_server, database_url, tmp_path):
    def run(*arguments):
        variables = environment(database_url=database_url)
        return subprocess.run(
            [GENEJURY, *arguments], env=variables, cwd=tmp_path, check=True, capture_output=True
        ).stdout

    expression, labels = public_cohort("golub")
    known, unseen = (labels[labels["split"] == split] for split in ("train", "test"))
    expression.loc[known.index].T.to_csv(tmp_path / "golub.tsv", sep="\t")
    known["label"].to_csv(tmp_path / "labels.tsv", sep="\t")
    run("train", "golub.tsv", "--labels", "labels.tsv", "--out", "golub.gjb", "--no-validate")
    run("models", "add", "golub.gjb", "--name", "leukemia")
    client = start_server().client
    client.headers["Authorization"] = f"Bearer {run('keys', 'create', 'lab', '--role', 'predict').decode().strip()}"

    def classify(table):
        return client.post("/v1/models/leukemia/versions/1/predict", json=body_of(table)).json()["results"]

    results = classify(expression.loc[unseen.index])
    most_probable = [max(result["probabilities"], key=result["probabilities"].get) for result in results]
    assert (unseen["label"] == most_probable).sum() >= 32
    assert all(
        each["committee"]["votes"] and each["efunn"]["fired_rules"] and each["melm"]["panel"] for each in results
    )
    for result in results[::8]:
        [alone] = classify(expression.loc[[result["sample"]]].iloc[:, ::-1])
        assert (alone["outcome"], alone["call"]) == (result["outcome"], result["call"])
        assert alone["probabilities"] == pytest.approx(result["probabilities"], abs=1e-5)
    lymphomas = classify(public_cohort("shipp")[0])
    assert sum(result["call"] is None and bool(result["reasons"]) for result in lymphomas) >= 0.8 * len(lymphomas)
