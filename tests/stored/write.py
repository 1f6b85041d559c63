"""Write what this release stores, for later releases to open: `python -m tests.stored.write 0.2.0`.

Run it when a release changes the bundle format or the tables. Never rewrite a folder that is there.
It needs `pg_dump`, and a server in GENEJURY_TEST_POSTGRES_URL.
"""

import gzip
import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qsl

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
from tests.service.laboratory import Laboratory, work_in_process
from tests.service.lims.lab import Lab
from tests.synthetic import synthetic_cohort

GENES = 60
LISTS = (
    *("models", "predictions", "cohorts", "trainings", "orders", "profiles", "test-codes"),
    *("destinations", "deliveries", "accounts", "keys", "audit", "results-to-sign", "results-to-sign?ordered=false"),
)


def cohort(seed):
    return synthetic_cohort(per_class=6, genes=GENES, seed=seed)


def admin_headers(context, account):
    with context.database.write() as connection:
        grant_roles(connection, account, [Role.ADMIN], by="tests")
        return {"Authorization": f"Bearer {create_key(connection, account, by='tests').key}"}


def reply_to(lab, route):
    path, _, query = route.partition("?")
    return lab.get(path, **dict(parse_qsl(query)))


def write_bundles(folder):
    models = {recipe: genejury.train(*cohort(0), recipe=recipe, validate=recipe == "jury") for recipe in BUILT_IN}
    models["adapted"] = genejury.adapt(models["jury"], *cohort(1))
    models["updated"] = genejury.update(models["efunn"], *cohort(1))
    samples = cohort(2)[0][::3].copy()
    samples.iloc[1, 0] = None
    samples.iloc[3] = samples.iloc[3].to_numpy()[::-1]
    samples.iloc[5] = 0
    samples.to_csv(folder / "samples.csv", index_label="sample")
    for name, model in models.items():
        model.save(folder / f"{name}.gjb")
        results = [result.model_dump(mode="json") for result in model.predict(samples)]
        (folder / f"{name}.json").write_text(json.dumps({"digest": model.digest, "results": results}))


def fill(database_url):
    """Use every part of the service once. Returns what its routes then reply, as JSON."""
    settings = Settings(database_url=database_url, embedded_worker=False)
    with open_context(settings) as context, TestClient(create_app(context)) as client:
        trainer = Laboratory(client, admin_headers(context, "trainer"))
        uploaded = trainer.upload(*cohort(0))
        training = trainer.start(uploaded, key="once")
        work_in_process(context)
        lab, version = (
            Lab(client, admin_headers(context, "pathologist"), context, cohort(2)),
            "models/tumours/versions/1",
        )
        lab.post(f"{version}/approve")
        lab.post(f"{version}/activate")
        lab.post("test-codes/TUM", {"model": "tumours", "name": "Tumour type"}, method="PUT")
        lab.destination("mllp://127.0.0.1:2575", state="paused")
        result = f"predictions/{lab.result('S1')}"
        lab.post(f"{result}/sign-out", {"comment": "Fits."})
        lab.post(f"{result}/correct", {"comment": "Fits well.", "reason": "Wording."})
        lab.order("S2")
        lab.result("S3")
        lab.predict("S4")
        single = (version, f"{version}/rules", f"{version}/findings", f"{version}/exploration", f"{result}/fhir")
        paths = (*LISTS, *single, "releases", f"cohorts/{uploaded}", f"trainings/{training}")
        return json.dumps({path: reply_to(lab, path) for path in paths})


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
