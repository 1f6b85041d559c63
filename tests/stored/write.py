"""Write what this release stores, for later releases to open: `python -m tests.stored.write 0.3.0`.

Run it when a release changes the bundle format or the tables. Never rewrite a folder that is there.
It needs `pg_dump`, and a server in GENEJURY_TEST_POSTGRES_URL.
"""

import base64
import gzip
import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl

import pandas as pd
from fastapi.testclient import TestClient

import genejury
from genejury.recipes import BUILT_IN
from genejury_app.accounts.keys import create_key
from genejury_app.accounts.roles import Role
from genejury_app.accounts.service import grant_roles
from genejury_app.app import create_app
from genejury_app.runtime.context import open_context
from genejury_app.runtime.settings import Settings
from tests.postgres import postgres_database
from tests.service.durability.postgres import find_program
from tests.service.helpers import body_of
from tests.service.laboratory import Laboratory, work_in_process
from tests.service.lims.lab import WEBHOOK_SECRET, Lab
from tests.service.lims.receivers import HttpReceiver, MllpReceiver
from tests.synthetic import synthetic_cohort

GENES = 60
MANY_GENES = 256
"""The fewest with which a bundle's fingerprints hold projections."""
CELL_CYCLE = ("MKI67", "TOP2A", "CCNB1", "CDK1", "BIRC5", "UBE2C", "CDC20", "AURKA", "RRM2", "TPX2")
FAMILIES = {"A": "AB", "B": "AB"}
LISTS = (
    *("models", "predictions", "cohorts", "trainings", "orders", "profiles", "test-codes"),
    *("destinations", "deliveries", "accounts", "keys", "results-to-sign", "results-to-sign?ordered=false"),
    *("audit?limit=500", "runs", "controls", "retention", "worklist", "releases?preliminary=true"),
)


def cohort(seed):
    return synthetic_cohort(per_class=6, genes=GENES, seed=seed)


def biopsies(seed):
    """Read counts of three tumours and of the normal tissue N. The last genes are those of the cell cycle."""
    expression, labels = synthetic_cohort(classes=("A", "B", "C", "N"), per_class=10, genes=MANY_GENES, seed=seed)
    expression.columns = [*expression.columns[: -len(CELL_CYCLE)], *CELL_CYCLE]
    return expression.round(), labels


def write_secret_key(folder):
    """The key of every stored database. It is fixed, so that later releases can decrypt their made-up secrets."""
    path = Path(folder, "secret.key")
    path.write_bytes(base64.urlsafe_b64encode(b"0" * 32))
    return path


def admin_headers(context, account):
    with context.database.write() as connection:
        grant_roles(connection, account, [Role.ADMIN], by="tests")
        return {"Authorization": f"Bearer {create_key(connection, account, by='tests').key}"}


def reply_to(lab, route):
    path, _, query = route.partition("?")
    return lab.get(path, **dict(parse_qsl(query)))


def answers_of(model, samples):
    """A bundle's results, and which of the samples its fingerprints recognise."""
    results = [result.model_dump(mode="json") for result in model.predict(samples)]
    recognised = [each.recognise(samples[list(each.genes)].to_numpy()).tolist() for each in model.fingerprints]
    return {"digest": model.digest, "results": results, "recognised": recognised}


def train_models():
    models = {recipe: genejury.train(*cohort(0), recipe=recipe, validate=recipe == "jury") for recipe in BUILT_IN}
    models["updated"] = genejury.update(models["efunn"], *cohort(1))
    models["adapted"] = genejury.adapt(models["jury"], *cohort(1))
    models["refitted"] = genejury.adapt(models["jury"], cohort(1)[0].iloc[:, :50])
    models["panel"] = genejury.find_panels(*cohort(0), top=6, size=2).train()
    expression, labels = biopsies(0)
    models["biopsy"] = genejury.train(
        expression,
        labels,
        unit="counts",
        families=FAMILIES,
        background=["N"],
        gene_names={gene: f"Name of {gene}" for gene in expression.columns[:30]},
        sites=["north", "south"] * (len(labels) // 2),
        studies=True,
    )
    return models


def varied_samples():
    expression, labels = biopsies(2)
    a, b, c, normal = (expression[labels == label].iloc[0] for label in "ABCN")
    samples = {
        "a": a,
        "b-with-a-gap": b.mask(b.index == b.index[0]),
        "c": c,
        "normal": normal,
        "impure": (c + normal) / 2,
        "mixed": (a + b) / 2,
        "foreign": pd.Series(a.to_numpy()[::-1], a.index),
        "flat": a * 0,
        "near-copy": biopsies(0)[0].iloc[0] * 0.9,
    }
    return pd.DataFrame(samples).T.round()


def write_bundles(folder):
    samples = varied_samples()
    samples.to_csv(folder / "samples.csv", index_label="sample")
    for name, model in train_models().items():
        model.save(folder / f"{name}.gjb")
        (folder / f"{name}.json").write_text(json.dumps(answers_of(model, samples)))


def train_versions(trainer, lab):
    """An active version with families, and a second with one more report. Returns the routes that show them."""
    uploaded = trainer.upload(*cohort(0))
    training = trainer.start(uploaded, key="once", families=FAMILIES)
    work_in_process(lab.context)
    trainer.start(trainer.upload(*cohort(1)), kind="validate", parent=1)
    work_in_process(lab.context)
    first, second = "models/tumours/versions/1", "models/tumours/versions/2"
    lab.post(f"{first}/approve")
    lab.post(f"{first}/activate")
    lab.post("test-codes/TUM", {"model": "tumours", "name": "Tumour type"}, method="PUT")
    parts = (f"{first}/{part}" for part in ("rules", "findings", "exploration"))
    return [first, second, *parts, "models/tumours/codes", f"cohorts/{uploaded}", f"trainings/{training}"]


def work_on_cases(lab):
    """Cases in each state, with messages that were delivered and others that wait."""
    with MllpReceiver() as lims, HttpReceiver() as hook:
        lab.destination(lims.address, state="paused")
        lab.destination(f"{hook.address}?token=1", "webhook", "hook", secret=WEBHOOK_SECRET)
        corrected, withdrawn = lab.result("S1", patient_id="P1"), lab.result("S2", "B")
        lab.sign(corrected, comment="Fits.")
        lab.sign(withdrawn)
        lab.work()
        lab.post("destinations/hook", {"state": "paused"}, method="PATCH")
    lab.post(f"predictions/{corrected}/correct", {"comment": "Fits well.", "reason": "Wording."})
    lab.post(f"predictions/{withdrawn}/withdraw", {"reason": "Swapped."})
    lab.order("S3")
    lab.result("S4", "C")
    lab.post(f"predictions/{lab.predict('S5')}/dismiss", {"reason": "The wrong file."})
    return [f"predictions/{corrected}/fhir", f"predictions/{corrected}/standing"]


def accept_a_failed_control(lab):
    control = lab.post("controls", {"model": "tumours", "sample": "CTRL*", "expected_call": "A"})
    samples = pd.concat([lab.expression("CTRL-1", "B"), lab.expression("S6")])
    run = lab.post("models/tumours/predict", body_of(samples) | {"run": "Monday"})["results"][0]["run"]
    lab.post(f"runs/{run}/accept-controls", {"reason": "The wrong tube."})
    return [f"runs/{run}", f"controls/{control['id']}/results"]


def erase_a_patient(lab):
    lab.post(f"orders/{lab.order('ERASED-1', patient_id='P-ERASED')['id']}/cancel", {"reason": "P-ERASED asked."})
    lab.result("ERASED-2", "B", patient_id="P-ERASED")
    lab.post("erasures", {"patient_id": "P-ERASED", "reason": "Consent was withdrawn."})
    lab.post("retention", {"inputs_days": 36500}, method="PUT")


def fill(database_url):
    """Use every part of the service once. Returns what its routes then reply, as JSON."""
    with TemporaryDirectory() as scratch:
        settings = Settings(database_url=database_url, embedded_worker=False, secret_key_file=write_secret_key(scratch))
        with open_context(settings) as context, TestClient(create_app(context)) as client:
            trainer = Laboratory(client, admin_headers(context, "trainer"))
            lab = Lab(client, admin_headers(context, "pathologist"), context, cohort(2))
            routes = [*LISTS, *train_versions(trainer, lab), *work_on_cases(lab), *accept_a_failed_control(lab)]
            erase_a_patient(lab)
            return json.dumps({route: reply_to(lab, route) for route in routes})


def write_sqlite(folder):
    with TemporaryDirectory() as scratch:
        path = Path(scratch, "genejury.db")
        (folder / "replies.json").write_text(fill(f"sqlite:///{path}"))
        (folder / "database.sqlite.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))


def write_postgresql(folder):
    """As statements alone, with none of psql's commands, so that any client can load it."""
    with postgres_database() as url:
        (folder / "postgresql.json").write_text(fill(url))
        dump = subprocess.check_output([find_program("pg_dump"), "--inserts", "--no-owner", "--no-privileges", url])
    (folder / "postgresql.sql").write_bytes(re.sub(rb"(?m)^\\(un)?restrict .*\n", b"", dump))


if __name__ == "__main__":
    (release := Path(__file__).with_name(sys.argv[1])).mkdir()
    write_bundles(release)
    write_sqlite(release)
    write_postgresql(release)
