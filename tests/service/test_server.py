import socket
import subprocess
from types import SimpleNamespace

import pytest

from genejury import InputError
from genejury_app.cli.main import app
from tests.service.helpers import body_of, eventually, on_sqlite_only
from tests.service.processes import GENEJURY, environment


def test_a_misspelt_variable_and_a_taken_port_are_named(tmp_path):
    variables = environment(database_url=f"sqlite:///{tmp_path / 'genejury.db'}", max_sampels=5)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        command = [GENEJURY, "serve", "--port", str(port)]
        run = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    assert run.returncode == 2
    assert run.stderr.splitlines() == [
        "Warning: GENEJURY_MAX_SAMPELS is not a setting, and has no effect. Did you mean GENEJURY_MAX_SAMPLES?",
        f"Error: Cannot listen on 127.0.0.1, port {port}: Address already in use. Choose another address or --port.",
    ]


@on_sqlite_only
def test_several_processes_share_the_metrics_and_one_order_port_and_end_with_their_parent(
    start_server, auth, active, samples
):
    server, key = start_server(processes=2, mllp_port=0), auth("admin")
    eventually(lambda: server.log.count("Application startup complete") == 2)

    def ask(method, path, **request):
        return server.client.request(method, path, headers=key | {"Connection": "close"}, **request).raise_for_status()

    for pid in server.answering_processes():
        with server.answered_by(pid):
            ask("POST", "/v1/models/tumours/predict", json=body_of(samples[0]))
    counted = 'genejury_request_seconds_count{method="POST",route="/v1/models/{name}/predict",status="200"} 2.0'
    eventually(lambda: counted in ask("GET", "/metrics").text)
    assert ask("GET", "/metrics").text.count("# TYPE genejury_version_usable") == 1
    assert server.log.count("listening for orders") == 1

    server.popen.kill()
    eventually(lambda: server.log.count("Finished server process") == 2)


def test_on_windows_the_service_says_where_to_run_it(monkeypatch):
    monkeypatch.setattr("genejury_app.cli.main.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(InputError, match="WSL"):
        app(["serve"], standalone_mode=False)
