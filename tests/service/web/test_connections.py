"""Clients that go quiet, against a real server."""

import json
import signal
import socket
from contextlib import ExitStack

import pytest

from genejury_app.accounts.keys import list_keys
from genejury_app.db.paging import Paging
from genejury_app.predictions.tables import predictions
from tests.service.helpers import body_of, count_rows, eventually, on_sqlite_only

pytestmark = on_sqlite_only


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
    server, request = start_server(client_timeout_seconds=1), head("/v1/models/tumours/predict", len(body), **key)
    with database.write():  # The whole request has to wait for longer than the timeout.
        whole = connect(server, request, body)
        quiet = [connect(server), connect(server, request[:20]), connect(server, request, body[:9])]
        assert [connection.recv(1000) for connection in quiet] == [b""] * 3
    assert closures(server) == [("timeout", "send a request")] * 2 + [("timeout", "send the body")]
    assert whole.recv(1000).startswith(b"HTTP/1.1 200")

    deaf = connect(server, b"GET /static-offline-docs/swagger-ui-bundle.js HTTP/1.1\r\nHost: test\r\n\r\n" * 20)
    eventually(lambda: ("timeout", "take the reply") in closures(server))
    deaf.close()


def test_idle_connections_cannot_lock_others_out_or_delay_the_shutdown(start_server, connect, auth, active):
    server = start_server(wrapper=["prlimit", "--nofile=200"], client_timeout_seconds=600)
    for _ in range(300):
        connect(server)
    assert server.client.get("/readyz").status_code == 200
    assert ("too many connections", "send a request") in closures(server)

    start_request(connect, server, "/v1/models/tumours/predict", b"{}", auth("predict")).sendall(b"{")
    server.popen.send_signal(signal.SIGTERM)
    server.popen.wait(60)
    assert ("timeout", "send the body") in closures(server)
    assert "graceful shutdown exceeded" not in server.log


def test_a_key_revoked_while_the_body_arrives_is_refused(start_server, connect, auth, database, active, samples):
    server, admin = start_server(), auth("admin")
    key = auth("admin", account="leaving") | {"Content-Type": "application/json"}
    tensor = {"name": active.gene_order, "datatype": "FP32", "shape": [300], "data": samples[0].iloc[0].tolist()}
    bodies = {
        "/v1/models/tumours/predict": body_of(samples[0]),
        "/v2/models/tumours/infer": {"inputs": [tensor]},
        "/v1/profiles": body_of(samples[0]),
        "/v1/accounts": {"name": "bob", "roles": ["read"]},
    }
    encoded = {path: json.dumps(body).encode() for path, body in bodies.items()}
    waiting = {path: start_request(connect, server, path, body, key) for path, body in encoded.items()}
    with database.read() as connection:
        [issued] = list_keys(connection, Paging(), account="leaving").items
    assert server.client.post(f"/v1/keys/{issued.id}/revoke", headers=admin).status_code == 200
    for path, connection in waiting.items():
        connection.sendall(encoded[path])
        assert connection.recv(1000).startswith(b"HTTP/1.1 401"), path
    assert count_rows(database, predictions) == 0
