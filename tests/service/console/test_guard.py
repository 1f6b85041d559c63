"""Every route of the console, against callers who may not use it."""

import re

import pytest

from genejury_app.accounts.roles import Role
from genejury_app.console.routes import ROUTERS
from tests.service.helpers import on_sqlite_only, refusal

pytestmark = on_sqlite_only

OPEN = ("/sign-in", "/log-out", "/static/")
ROUTES = [
    (method, re.sub(r"\{\w+\}", "1", route.path))
    for router in ROUTERS
    for route in router.routes
    for method in route.methods
    if not route.path.startswith(OPEN)
]
# The first pattern that matches gives the roles that may, besides admin.
ALLOWED = {
    r"\w+ /(|account|account/password)": set(Role),
    r"\w+ /admin/.*": set(),
    r"POST /models|\w+ /models/.*/next.*": {"train"},
    r"GET /(results/1/figures/pca|runs/controls)": {"read", "approve"},
    r"GET /(results|runs).*": {"read", "predict", "approve"},
    r"\w+ /(classify|worklist/orders|worklist/orders/new)": {"predict"},
    r"\w+ /(results/1/(dismiss|reclassify)|runs/1/dismiss|worklist/profiles/1/attach)": {"predict", "approve"},
    r"POST /worklist/files/.*": {"approve"},
    r"POST /(results|runs|models|worklist/deliveries)/.*": {"approve"},
    r"GET /worklist": {"read", "predict", "approve"},
    r"POST /worklist/.*": {"predict", "approve"},
    r"GET /models/.*/changes": {"read", "approve"},
    r"GET /models.*": set(Role),
    r"GET /train.*": {"read", "train", "approve"},
    r"POST /train/.*": {"train"},
}


def test_nothing_is_shown_or_done_without_a_session(visitor, auth):
    assert len(ROUTES) > 40
    token = visitor.token
    for method, path in ROUTES:
        response = visitor.client.request(
            method, path, data={"token": token}, headers=auth("admin"), follow_redirects=False
        )
        if method == "GET":
            assert response.headers["location"].startswith("/sign-in"), path
        else:
            assert response.status_code == 401, path


@pytest.mark.parametrize("role", [role for role in Role if role != Role.ADMIN])
def test_each_route_lets_in_its_own_roles_alone(visitor, role):
    token = visitor.become(role).token
    for method, path in ROUTES:
        allowed = next(roles for pattern, roles in ALLOWED.items() if re.fullmatch(pattern, f"{method} {path}"))
        status = visitor.client.request(method, path, data={"token": token}, follow_redirects=False).status_code
        assert (status != 403) == (role in allowed), (method, path)
        assert status < 500, (method, path)


def test_every_form_needs_its_own_sessions_token(visitor):
    anothers = visitor.become("read").token
    own = visitor.become("admin").token
    for path in ["/sign-in", "/log-out", *(path for method, path in ROUTES if method == "POST")]:
        for data, site in ({}, "same-origin"), ({"token": anothers}, "same-origin"), ({"token": own}, "same-site"):
            response = visitor.client.post(path, data=data, headers={"Sec-Fetch-Site": site})
            assert (response.status_code, "another site" in response.text) == (403, True), path


def test_a_session_does_not_open_the_api(visitor):
    refusal(visitor.become("admin").client.get("/v1/models"), 401)


def test_a_stranger_cannot_send_a_large_body(visitor):
    assert visitor.attempt("/sign-in", files={"file": b"0" * 20_000}).status_code == 413


def test_pages_forbid_what_is_not_their_own_and_are_not_kept(visitor):
    for address in "/sign-in", "/results", "/nowhere":
        headers = visitor.become("read").client.get(address, headers={"Accept": "text/html"}).headers
        assert headers["content-type"].startswith("text/html")
        assert "default-src 'none'" in headers["content-security-policy"]
        assert "unsafe" not in headers["content-security-policy"]
        assert headers["cache-control"] == "no-store"
    refusal(visitor.client.get("/nowhere"), 404)


def test_the_script_is_told_of_refusals_and_of_where_to_go(visitor):
    scripted = {"Accept": "application/problem+json"}
    assert "session has ended" in refusal(visitor.attempt("/admin/accounts", headers=scripted), 401)
    visitor.become("admin")
    assert "cannot name an account" in refusal(visitor.attempt("/admin/accounts", name="a b", headers=scripted), 422)
    made = visitor.attempt("/admin/accounts", name="ada", headers=scripted)
    assert (made.status_code, made.headers["location"]) == (200, "/admin/accounts/ada")
