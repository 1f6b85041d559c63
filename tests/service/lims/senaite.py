"""A real SENAITE on loopback, and what its laboratory's staff do in it."""

import os
import subprocess
import time
import uuid
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

import httpx

from tests.service.durability.postgres import free_port
from tests.service.helpers import eventually
from tests.service.lims.receivers import Receiver

PASSWORD = "senaite"
_INSTALL_SECONDS = 1200


class Senaite:
    """Its service LEUK has the options 1 ALL, 2 AML, 3 CLL, 4 CML and 5 No call."""

    def __init__(self, script, folder):
        self.port = free_port()
        self.address = f"http://127.0.0.1:{self.port}/senaite"
        self.http = httpx.Client(trust_env=False, timeout=120, limits=httpx.Limits(max_keepalive_connections=0))
        self._command, self._log = [script, folder, str(self.port)], folder.with_suffix(".log")

    def start(self):
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}  # Or else each restart compiles all of Plone.
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(self._command, env=environment, stdout=log, stderr=log)
        eventually(self._is_ready, seconds=_INSTALL_SECONDS)

    def _is_ready(self):
        assert self._process.poll() is None, self._log.read_text()
        with suppress(httpx.TransportError):
            return self.http.get(f"{self.address}/@@API/senaite/v1/version").is_success
        time.sleep(0.5)
        return False

    def kill(self):
        self._process.kill()
        self._process.wait()

    def call(self, user, path, body=None, **query):
        response = self.http.request(
            "POST" if body else "GET",
            f"{self.address}/@@API/senaite/v1/{path}",
            json=body,
            params=query,
            auth=(user, PASSWORD),
        )
        assert response.is_success, response.text
        return response.json()["items"]

    def _create(self, kind, parent, **fields):
        return self.call("admin", "create", {"portal_type": kind, "parent_path": parent, **fields})[0]

    def add_client(self):
        """Samples get a prefix of their own, so that none has the ID of an earlier run's."""
        tag = uuid.uuid4().hex[:8]
        self._client = self._create("Client", "/senaite/clients", Name=tag, ClientID=tag)
        contact = self._create("Contact", self._client["path"], Firstname="Ward", Surname=tag)
        kind = self._create("SampleType", "/senaite/setup/sampletypes", title=tag, prefix=f"B{tag}", min_volume="1 ml")
        [self.service] = self.call("admin", "analysisservice", getKeyword="LEUK")
        self._fields = {"Contact": contact["uid"], "SampleType": kind["uid"], "Analyses": [self.service["uid"]]}

    def register(self, *, receive=True):
        """Gives the new sample's ID."""
        sample = self._create(
            "AnalysisRequest", self._client["path"], DateSampled="2025-01-01T09:00:00Z", **self._fields
        )
        if receive:
            self.change_sample(sample["id"], transition="receive")
        return sample["id"]

    def change_sample(self, sample_id, **fields):
        [sample] = self.call("labmanager", "analysisrequest", getId=sample_id)
        self.call("labmanager", f"update/{sample['uid']}", fields)

    def change_analysis(self, sample_id, user="labmanager", **fields):
        self.call(user, f"update/{self.analyses(sample_id)[-1]['uid']}", fields)

    def analyses(self, sample_id):
        found = self.call("labmanager", "analysis", getRequestID=sample_id, complete="true")
        return sorted(found, key=lambda analysis: analysis["id"])

    def results(self, sample_id):
        """The state of each of the sample's analyses, and the result as SENAITE shows it, oldest first."""
        texts = {option["ResultValue"]: option["ResultText"] for option in self.analyses(sample_id)[0]["ResultOptions"]}
        return [(each["review_state"], each["Result"] and texts[each["Result"]]) for each in self.analyses(sample_id)]


class _RelayHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url, headers = f"http://127.0.0.1:{self.server.senaite.port}{self.path}", dict(self.headers)
        with suppress(httpx.TransportError):
            reply = self.server.senaite.http.request(self.command, url, content=body, headers=headers)
            if self.server.kill_after and self.server.kill_after in body:
                self.server.senaite.kill()
                self.server.kill_after = None
                return
            self.send_response(reply.status_code)
            self.end_headers()
            self.wfile.write(reply.content)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class Relay(Receiver):
    """Passes requests on. Once SENAITE has carried out one that holds `kill_after`, it is killed and no reply comes."""

    def __init__(self, senaite):
        super().__init__(_RelayHandler)
        self.senaite, self.kill_after, self.address = senaite, None, f"http://127.0.0.1:{self.port}/senaite"
