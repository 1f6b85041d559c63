"""Tests that are built from the API's description, and so cover every route that is ever added."""

import json
import re
from functools import cache

import pytest
import schemathesis
from fastapi.routing import iter_route_contexts
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from genejury_app.accounts.roles import Role
from tests.service.helpers import body_of, on_sqlite_only, refusal

PUBLIC = {"/healthz", "/readyz", "/v2/health/live", "/v2/health/ready"}
OPEN_TO_EVERY_ROLE = re.compile(r"/v[12]/models\b.*|/v2|/metrics|/v1/recipes.*|/v1/test-codes.*|/v1/drift-alerts")


@pytest.fixture
def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return [(method, path, operation) for path, methods in paths.items() for method, operation in methods.items()]


@on_sqlite_only
def test_every_route_refuses_a_caller_without_its_role(client, auth, operations):
    assert {path for _, path, _ in operations} > PUBLIC
    for method, path, operation in operations:

        def send(headers, method=method, path=path):
            return client.request(method, re.sub(r"{\w+}", "1", path), headers=headers, content="{not even JSON")

        if path in PUBLIC:
            assert send({}).status_code == 200
            continue
        refusal(send({}), 401)
        refusal(send({"Authorization": "Bearer gj_unknown"}), 401)
        allowed = {Role.ADMIN, *operation["security"][0]["key"]}
        if others := sorted(set(Role) - allowed):
            refusal(send(auth(*others)), 403)
        else:
            assert OPEN_TO_EVERY_ROLE.fullmatch(path), "no route that names a sample may be open to `monitor`"
        if method != "get":
            assert not allowed & {Role.READ, Role.MONITOR}, f"{method} {path} changes something"


@on_sqlite_only
def test_no_api_route_is_left_out_of_the_description(client, operations):
    routes = {route.path_format for route in iter_route_contexts(client.app.routes)}
    assert {path for path in routes if path and path.startswith(("/v1", "/v2"))} <= {path for _, path, _ in operations}
    identifiers = [operation["operationId"] for _, _, operation in operations]
    assert len(set(identifiers)) == len(identifiers)


@on_sqlite_only
def test_every_route_that_creates_takes_an_idempotency_key(operations):
    creating = [
        operation
        for _, path, operation in operations
        if {"201", "202"} & operation["responses"].keys() or path.endswith(("/predict", "/infer"))
    ]
    assert creating
    for operation in creating:
        assert "idempotency-key" in {parameter["name"] for parameter in operation["parameters"]}


@on_sqlite_only
def test_the_examples_for_classifying_work(client, auth, active, operations):
    examples = [
        (path.format(name="tumours", number=1), example["value"])
        for _, path, operation in operations
        if path.endswith(("/predict", "/infer"))
        for example in operation["requestBody"]["content"]["application/json"]["examples"].values()
    ]
    assert len(examples) == 6
    for path, example in examples:
        assert client.post(path, json=example, headers=auth("predict")).status_code == 200


@pytest.fixture
def real_names(client, auth, active, samples):
    """Path parameters that lead past "not found"."""
    results = client.post("/v1/models/tumours/predict", json=body_of(samples[0]), headers=auth("predict")).json()
    auth("read", account="tumours")
    return {"name": "tumours", "number": 1, "prediction_id": results["results"][0]["id"]}


@cache
def generated_requests(description):
    """Five for each operation, valid or not, each with whether it should name real records. They are slow to make."""
    schema, requests = schemathesis.openapi.from_dict(json.loads(description)), []
    schema.config.generation.update(allow_x00=True, with_security_parameters=False)
    for operation in (result.ok() for result in schema.get_all_operations()):
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode])

        @given(cases, st.booleans())
        @settings(max_examples=5, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        def keep(case, exists):
            requests.append((case, exists))

        keep()
    return requests


def test_generated_requests_find_no_server_error_and_no_undescribed_reply(start_server, auth, real_names):
    server, key = start_server(embedded_worker=False), auth("admin", account="fuzzer")
    checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
    for case, exists in generated_requests(server.client.get("/openapi.json").text):
        if exists:
            case.path_parameters.update({name: real_names[name] for name in case.path_parameters.keys() & real_names})
        case.validate_response(case.call(base_url=server.url, headers=key), checks=checks)
