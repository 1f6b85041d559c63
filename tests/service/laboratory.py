"""What a laboratory does over HTTP to get a model, and a worker that does its jobs without a process of their own."""

from genejury_app.training import leases
from genejury_app.training.worker import record_ending
from tests.service.helpers import eventually

ENDLESS = {"efunn": {"orders": 100, "passes": 100}, "decision": {"folds": 20}}
"""A recipe that takes far longer than any test."""


def cohort_files(expression, labels):
    return {
        "file": ("expression.tsv", expression.T.to_csv(sep="\t", index_label="gene")),
        "labels": ("labels.tsv", labels.to_csv(sep="\t", index_label="sample")),
    }


def expect(response, status):
    assert response.status_code == status, response.text
    return response.json()


class Laboratory:
    def __init__(self, client, headers):
        self.client, self.headers = client, headers

    def get(self, path, **params):
        return expect(self.client.get(f"/v1/{path}", headers=self.headers, params=params), 200)

    def post(self, path, *, key=None, **content):
        headers = self.headers | ({"Idempotency-Key": key} if key else {})
        return self.client.post(f"/v1/{path}", headers=headers, **content)

    def upload(self, expression, labels, **form):
        return expect(self.post("cohorts", files=cohort_files(expression, labels), data=form), 201)["id"]

    def ask(self, cohort, *, key=None, **request):
        return self.post("trainings", key=key, json={"model": "tumours", "cohort": cohort, **request})

    def start(self, cohort, **request):
        return expect(self.ask(cohort, **request), 202)["id"]

    def training(self, training_id):
        return self.get(f"trainings/{training_id}")

    def wait_for(self, training_id):
        def finished():
            training = self.training(training_id)
            return training["finished_at"] and training

        return eventually(finished, seconds=300)


def claim(context, *, seconds=600):
    with context.database.write() as connection:
        return leases.claim(connection, seconds=seconds)


def work_in_process(context):
    from genejury_app.training.job import run_job

    lease = claim(context)
    record_ending(context, lease, run_job(lease.training, context.settings, lambda _: None))
