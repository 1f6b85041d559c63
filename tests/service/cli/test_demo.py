import json
import re
import shlex
import socket
import subprocess
from importlib import metadata
from pathlib import Path

import httpx

from tests.service.console.visitor import Visitor
from tests.service.helpers import eventually
from tests.service.processes import Process


def test_the_demo_calls_leukaemias_refuses_a_brain_tumour_and_leaves_nothing(tmp_path):
    real_database = tmp_path / "real.db"
    with Process(tmp_path, "demo", "--port", "0", database_url=f"sqlite:///{real_database}") as demo:
        eventually(lambda: "Ctrl-C" in demo.log or "Traceback" in demo.log or demo.popen.poll() is not None)
        assert re.search(r"Brain_MD_7 +unfamiliar", demo.log), demo.log
        curl = shlex.split(re.search(r"^curl .*", demo.log, re.MULTILINE)[0])
        results = json.loads(subprocess.check_output([*curl, "--noproxy", "*"]))["results"]
        with httpx.Client(base_url=re.search(r"Console +(\S+)", demo.log)[1], trust_env=False, timeout=60) as client:
            Visitor(client, None).sign_in(*re.search(r"as (\w+), with the password (\S+)", demo.log).groups())
            assert "Brain_MD_7" in client.get("/", follow_redirects=True).text
            assert "genes, intensity" in client.get("/models/leukemia").text
        demo.popen.terminate()
        assert demo.popen.wait(60) == 0
        assert "request_id" not in demo.log
    assert [result["call"] for result in results] == ["B-ALL", "T-ALL", "AML", None]
    assert (results[3]["outcome"], results[3]["input"]["genes_missing"]) == ("unfamiliar", 0)
    assert not Path(curl[-2].removeprefix("file=@")).parent.exists()
    assert not real_database.exists()


def test_a_taken_port_is_named(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        run = command("demo", "--port", port)
    assert run.returncode == 2
    assert f"port {port}: Address already in use" in run.stderr


def test_a_missing_extra_is_named(command, monkeypatch):
    def absent(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "distribution", absent)
    run = command("demo", "--port", 0)
    assert run.returncode == 2
    assert "genejury[demo]" in run.stderr
