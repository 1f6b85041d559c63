import socket
import subprocess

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
