"""A real server among quiet clients, with a revoked key, a full disk and too little memory."""

import json
import signal
import socket
import time
from contextlib import ExitStack

import psutil
import pytest

from genejury_app.accounts.keys import list_keys
from genejury_app.db.database import CACHE_SECONDS
from genejury_app.db.paging import Paging
from genejury_app.predictions.tables import predictions
from tests.service.helpers import body_of, count_rows, eventually, on_sqlite_only, refusal
from tests.synthetic import synthetic_cohort

pytestmark = on_sqlite_only

PREDICT = "/v1/models/tumours/predict"


@pytest.fixture
def connect():
    """`connect(server, *pieces)` opens a connection and sends the pieces."""
    with ExitStack() as sockets:

        def connect(server, *pieces):
            address = (server.client.base_url.host, server.client.base_url.port)
            connection = sockets.enter_context(socket.create_connection(address, timeout=60))
            connection.sendall(b"".join(pieces))
            return connection

        yield connect


def head(path, length, **headers):
    lines = [f"POST {path} HTTP/1.1", "Host: test", f"Content-Length: {length}"]
    return "\r\n".join([*lines, *(f"{name}: {value}" for name, value in headers.items()), "", ""]).encode()


def start_request(connect, server, path, body, headers):
    """Send the headers, and wait until the server has checked the key and asks for the body."""
    connection = connect(server, head(path, len(body), Expect="100-continue", **headers))
    assert b"100 Continue" in connection.recv(1000)
    return connection


def closures(server):
    lines = [json.loads(line) for line in server.log.splitlines() if "connection closed" in line]
    return sorted((line["cause"], line["client_did_not"]) for line in lines)


def test_quiet_clients_are_dropped_and_logged_but_a_slow_server_drops_nobody(
    start_server, connect, auth, database, active, samples
):
    key, body = auth("predict"), json.dumps(body_of(samples[0])).encode()
    server, request = start_server(client_timeout_seconds=0.5), head(PREDICT, len(body), **key)
    with database.write():  # The whole request has to wait for longer than the timeout.
        whole = connect(server, request, body)
        quiet = [connect(server), connect(server, request[:20]), connect(server, request, body[:9])]
        assert [connection.recv(1000) for connection in quiet] == [b""] * 3
    assert closures(server) == [("timeout", "send a request")] * 2 + [("timeout", "send the body")]
    assert whole.recv(1000).startswith(b"HTTP/1.1 200")

    deaf = connect(server, b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: test\r\n\r\n" * 20)
    eventually(lambda: ("timeout", "take the reply") in closures(server))
    deaf.close()


@pytest.mark.parametrize("processes", [1, 2])
def test_a_server_comes_through_one_fault_after_another(
    start_server, connect, auth, database, active, samples, processes
):
    """They share a server, as starting one takes longer than all of them."""
    limits = {"wrapper": ["prlimit", "--nofile=200"], "client_timeout_seconds": 600, "memory_budget_bytes": 2**21}
    server, admin = start_server(processes=processes, embedded_worker=False, **limits), auth("admin")
    eventually(lambda: server.log.count("Application startup complete") == processes)
    server.client.headers.update(admin | {"Connection": "close"})
    leaving = auth("admin", account="leaving")
    with database.read() as connection:
        [issued] = list_keys(connection, Paging(), account="leaving").items

    check_a_key_revoked_while_the_body_arrives_is_refused(server, connect, leaving, issued.id, active, samples[0])
    assert count_rows(database, predictions) == 0
    check_it_is_not_ready_while_its_disk_is_full(server, samples[0])
    check_the_processes_share_the_memory_budget(server, processes)
    check_idle_connections_lock_nobody_out(server, connect)
    check_a_stalled_upload_does_not_delay_the_shutdown(server, connect, admin)


def check_a_key_revoked_while_the_body_arrives_is_refused(server, connect, key, key_id, version, expression):
    tensor = {"name": version.gene_order, "datatype": "FP32", "shape": [300], "data": expression.iloc[0].tolist()}
    bodies = {
        PREDICT: body_of(expression),
        "/v2/models/tumours/infer": {"inputs": [tensor]},
        "/v1/profiles": body_of(expression),
        "/v1/accounts": {"name": "bob", "roles": ["read"]},
    }
    encoded = {path: json.dumps(body).encode() for path, body in bodies.items()}
    headers, pids = key | {"Content-Type": "application/json"}, server.answering_processes()
    with server.answered_by(pids[0]):
        waiting = {path: start_request(connect, server, path, body, headers) for path, body in encoded.items()}
    with server.answered_by(pids[-1]):
        assert server.client.post(f"/v1/keys/{key_id}/revoke").status_code == 200
    if len(pids) > 1:
        time.sleep(CACHE_SECONDS)
    for path, connection in waiting.items():
        connection.sendall(encoded[path])
        assert connection.recv(1000).startswith(b"HTTP/1.1 401"), path


def check_it_is_not_ready_while_its_disk_is_full(server, expression):
    def predict():
        return server.client.post(PREDICT, json=body_of(expression)).status_code

    def readiness():
        return {server.client.get(path).status_code for path in ("/readyz", "/v2/health/ready")}

    with server.answered_by(server.answering_processes()[0]) as process:
        process.rlimit(psutil.RLIMIT_FSIZE, (2**19, psutil.RLIM_INFINITY))
        eventually(lambda: predict() == 503)
        assert readiness() == {503}
        assert server.client.get("/healthz").status_code == 200
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
        assert readiness() == {200}
        assert predict() == 200


def check_the_processes_share_the_memory_budget(server, processes):
    """The budget has room for 114,688 values."""
    table = synthetic_cohort(per_class=80)[0].T.to_csv()  # 72,000 values
    response = server.client.post(PREDICT, files={"file": ("run.csv", table)})
    if processes == 1:
        assert response.status_code == 200
    else:
        assert "GENEJURY_MEMORY_BUDGET_BYTES" in refusal(response, 413)


def check_idle_connections_lock_nobody_out(server, connect):
    for _ in range(300):
        connect(server)
    assert server.client.get("/readyz").status_code == 200
    eventually(lambda: ("too many connections", "send a request") in closures(server))


def check_a_stalled_upload_does_not_delay_the_shutdown(server, connect, key):
    start_request(connect, server, PREDICT, b"{}", key).sendall(b"{")
    server.popen.send_signal(signal.SIGTERM)
    server.popen.wait(60)
    assert ("timeout", "send the body") in closures(server)
    assert "graceful shutdown exceeded" not in server.log
