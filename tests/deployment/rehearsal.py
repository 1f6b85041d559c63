"""Runs the compose files' services as plain processes on loopback, from a fresh install by the Dockerfile's commands.

`.ci/deployment` gives it the output of `docker-compose config --format json`. It needs the standard library alone.
"""

import json
import random
import re
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.deployment.image import Image
from tests.service.durability.postgres import free_port, own_postgres

_PATIENCE_SECONDS = 300


def wait_until(condition, what):
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.5)
    return found


class Rehearsal(ExitStack):
    def __init__(self, services, image, postgres):
        super().__init__()
        self._services, self._image = services, image
        ports = {port: str(free_port()) for port in ("8000", "2575", "8786", "8787")}
        paths = {path: f"{image.root}{path}" for path in ("/opt", "/data", "/tmp", "/run/secrets", "/inbox", "/export")}
        addresses = {"0.0.0.0": "127.0.0.1", "dask-scheduler": "127.0.0.1"}
        self._stand_ins = ports | paths | addresses | {"genejury@database:5432/genejury": postgres.url.split("//")[1]}

    def here(self, text):
        """A container's paths, hosts and ports, as they are on this machine."""
        return re.sub(
            rf"({'|'.join(map(re.escape, self._stand_ins))})\b", lambda found: self._stand_ins[found[0]], text
        )

    def start(self, name, *more_arguments, **settings):
        service = self._services[name]
        command = [*(service.get("command") or self._image.command), *more_arguments]
        process = subprocess.Popen(**self._in_container(name, command, settings))
        self.callback(process.wait)
        self.callback(process.terminate)
        check = service.get("healthcheck", {"test": ["CMD", *self._image.health_check]})
        if not check.get("disable"):
            kind, *test = check["test"]
            test = test if kind == "CMD" else ["sh", "-c", *test]
            wait_until(lambda: process.poll() is not None or self.run(name, *test).returncode == 0, name)
            assert process.poll() is None, f"{name} has ended"
        return process

    def run(self, name, *command):
        return subprocess.run(**self._in_container(name, command, {}), capture_output=True, text=True, check=False)

    def mounts(self, name):
        return {volume["target"] for volume in self._services[name].get("volumes", [])}

    def published_ports(self, name):
        return {str(port["target"]) for port in self._services[name].get("ports", [])}

    def _in_container(self, name, command, settings):
        environment = self._image.environment | self._services[name].get("environment", {}) | settings
        return {
            "args": [self.here(argument) for argument in command],
            "env": {variable: self.here(value) for variable, value in environment.items()},
            "cwd": self.here("/data"),
        }


def write_cohort(folder):
    rng, samples = random.Random(0), range(24)
    rows = [["gene", *(f"S{sample}" for sample in samples)]]
    for gene in range(100):
        rows.append([f"G{gene}", *(rng.gauss(5 + gene % 7 + 3 * (gene // 10 == each % 2), 0.5) for each in samples)])
    (folder / "cohort.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    (folder / "labels.csv").write_text("sample,label\n" + "".join(f"S{each},{'AB'[each % 2]}\n" for each in samples))


def account(rehearsal, name):
    """Makes an admin, and returns a function that calls the API as that account."""
    key = rehearsal.run("api", "genejury", "keys", "create", name, "--role", "admin").stdout.strip()

    def curl(path, *arguments):
        command = ["curl", "-sS", "--fail-with-body", "--noproxy", "*", "-H", f"Authorization: Bearer {key}"]
        url = f"{rehearsal.here('http://127.0.0.1:8000')}/v1/{path}"
        reply = subprocess.run(
            [*command, url, *arguments], cwd=rehearsal.here("/data"), capture_output=True, text=True, check=False
        )
        assert reply.returncode == 0, reply.stdout + reply.stderr
        return json.loads(reply.stdout)

    return curl


def train_and_classify(rehearsal):
    """The first run of docs/deployment.md, then the commands of docs/training.md."""
    curl = account(rehearsal, "admin")
    write_cohort(Path(rehearsal.here("/data")))
    cohort = curl("cohorts", "-F", "file=@cohort.csv", "-F", "labels=@labels.csv")
    path = "trainings/" + curl("trainings", "--json", json.dumps({"model": "m", "cohort": cohort["id"]}))["id"]
    wait_until(lambda: curl(path)["finished_at"], "the training")
    assert curl(path)["version"] == 1, curl(path)
    results = curl("models/m/versions/1/predict", "-F", "file=@cohort.csv")["results"]
    assert {result["call"] for result in results[::2]} - {None} == {"A"}


def order_and_export(rehearsal):
    """An HL7 order and a file in the watched folder give a signed result in the export folder."""
    assert "2575" in rehearsal.published_ports("api")
    assert {"/data", "/inbox", "/export"} <= rehearsal.mounts("worker")
    assert {"/data", "/export"} <= rehearsal.mounts("api")
    curl = account(rehearsal, "pathologist")
    curl("models/m/versions/1/approve", "-X", "POST")
    curl("models/m/versions/1/activate", "-X", "POST")
    curl("test-codes/TUM", "-X", "PUT", "--json", '{"model": "m"}')
    curl("destinations", "--json", '{"name": "lims", "format": "csv"}')
    assert curl("destinations/lims/test", "-X", "POST")["ok"]

    order = "MSH|^~\\&|LIMS||||20270102||OML^O21|1|P|2.5.1\rORC|NW|O-1\rOBR|1|O-1|NEW-1|TUM\r"
    with socket.create_connection(("127.0.0.1", int(rehearsal.here("2575"))), timeout=60) as connection:
        connection.sendall(b"\x0b" + order.encode() + b"\x1c\r")
        assert b"MSA|AA" in connection.recv(4096)
    _, *rows = Path(rehearsal.here("/data"), "cohort.csv").read_text().splitlines()
    profile = "".join(",".join(row.split(",")[:2]) + "\n" for row in rows)
    Path(rehearsal.here("/inbox"), "run.csv").write_text(f"gene,NEW-1\n{profile}")
    [result] = wait_until(lambda: curl("results-to-sign")["items"], "the order's result")
    curl(f"predictions/{result['prediction']}/sign-out", "-X", "POST")
    [exported] = wait_until(lambda: list(Path(rehearsal.here("/export")).glob("lims/*.csv")), "the exported file")
    assert ",final,NEW-1,TUM,O-1," in exported.read_text()


def main():
    services, password = json.load(sys.stdin)["services"], secrets.token_urlsafe() + "@/:%"
    with TemporaryDirectory(prefix="genejury-image-") as root, own_postgres(password) as postgres:
        for folder in ("data", "tmp", "run/secrets", "inbox", "export"):
            Path(root, folder).mkdir(parents=True)
        Path(root, "run/secrets/database_password").write_text(password + "\n")
        image = Image(Path(root))
        image.build()
        with Rehearsal(services, image, postgres) as rehearsal:
            assert rehearsal.start("migrate").wait() == 0
            rehearsal.start("api")
            rehearsal.start("dask-scheduler")
            rehearsal.start("dask-worker", "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0")
            rehearsal.start(
                "worker", GENEJURY_DASK_SCHEDULER="tcp://dask-scheduler:8786", GENEJURY_INBOX_QUIET_SECONDS="1"
            )
            train_and_classify(rehearsal)
            order_and_export(rehearsal)
    print("The services started, passed their health checks, trained on Dask, and answered an order.")


if __name__ == "__main__":
    main()
