"""The steps of a laboratory's day, through the API."""

import base64
from dataclasses import replace

from genejury_app.cases.matching import classify_ready_orders
from genejury_app.lims.dispatcher import deliver_due_messages
from tests.service.helpers import body_of

WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"only for the tests, and 32 bytes").decode()


class Lab:
    """`get` and `post` expect success and give the JSON. `attempt` gives the response, whatever it is."""

    def __init__(self, client, headers, context, samples):
        self.client, self.headers, self.context, self.samples = client, headers, context, samples

    def attempt(self, path, json=None, *, method="POST", headers=None, **options):
        return self.client.request(method, f"/v1/{path}", json=json, headers=self.headers | (headers or {}), **options)

    def post(self, path, json=None, **options):
        response = self.attempt(path, json, **options)
        assert response.is_success, response.text
        return response.json()

    def get(self, path, **query):
        return self.post(path, method="GET", params=query)

    def items(self, path, **query):
        return self.get(path, **query)["items"]

    def change_settings(self, **changes):
        """For the steps that `work` and the tests run. The API keeps its own."""
        self.context = replace(self.context, settings=self.context.settings.model_copy(update=changes))

    def work(self):
        """Do all that a worker would do now."""
        while classify_ready_orders(self.context):
            pass
        deliver_due_messages(self.context)

    def destination(self, address=None, format_="hl7", name="lims", **settings):
        return self.post("destinations", {"name": name, "format": format_, "address": address, **settings})

    def order(self, accession, test_code="TUM", **routing):
        return self.post("orders", {"accession": accession, "test_code": test_code, **routing})

    def expression(self, accession, label="A"):
        """One sample of that class or, with no class, one that fails QC."""
        expression, labels = self.samples
        return (expression[labels == label][:1] if label else expression[:1] * 0).set_axis([accession])

    def profile(self, accession, label="A"):
        return self.post("profiles", body_of(self.expression(accession, label)))["profiles"][0]

    def predict(self, accession, label="A", path="models/tumours/predict"):
        return self.post(path, body_of(self.expression(accession, label)))["results"][0]["id"]

    def result(self, accession, label="A", **routing):
        """Order the test, send a profile, and give the ID of the preliminary result."""
        self.profile(accession, label)
        return self.prediction_of(self.order(accession, **routing))

    def prediction_of(self, order):
        self.work()
        return self.get(f"orders/{order['id']}")["prediction"]

    def sign(self, prediction, **body):
        return self.post(f"predictions/{prediction}/sign-out", body)

    def releases(self):
        return self.get("releases", preliminary=True, limit=500)["releases"]

    def told(self):
        return [(release["status"], release["call"]) for release in self.releases()]
