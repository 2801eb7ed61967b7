"""Who may do what, and that no request can break the API."""

import re
import subprocess
import sys
from pathlib import Path

import httpx

from tests.running import running


def routes(system):
    paths = httpx.get(f"{system.cluster.url}/openapi.json").json()["paths"]
    return [
        (method.upper(), system.cluster.url + re.sub(r"{.*?}", "1", path))
        for path, methods in paths.items()
        for method in methods
        if path != "/healthz"
    ]


def test_every_route_needs_a_token_and_every_write_more_than_a_viewers(system):
    viewer, operator = system.token("v", "viewer"), system.token("o", "operator")
    with httpx.Client() as client:
        assert len(routes(system)) > 50
        for method, url in routes(system):
            assert client.request(method, url).status_code == 401, url
            if method != "GET":
                assert client.request(method, url, headers=viewer).status_code == 403, url
        for path in "/healthz", "/docs", "/", "/static/main.js":
            assert client.get(system.cluster.url + path).status_code == 200
    assert system.api.get("/cells", headers=viewer).status_code == 200
    for method, path in ("GET", "/tokens"), ("PATCH", "/settings"), ("POST", "/models/restore"):
        assert system.api.request(method, path, json={}, headers=operator).status_code == 403


def test_a_token_is_shown_once_stored_nowhere_and_can_be_revoked(system):
    body, key = {"name": "night", "role": "operator"}, {"Idempotency-Key": "k"}
    secret, again = (system.call("POST", "/tokens", body, headers=key)["token"] for _ in range(2))
    own = {"Authorization": f"Bearer {secret}"}
    assert again is None and system.call("POST", "/stop", headers=own)["stopped"]
    assert system.items("/audit")[0]["actor"] == "night"
    system.call("DELETE", "/tokens/night")
    assert system.api.get("/me", headers=own).status_code == 401
    assert system.api.delete("/tokens/admin").status_code == 409
    stored = b"".join(path.read_bytes() for path in system.cluster.data_dir.rglob("*.*"))
    assert b"night" in stored
    assert secret.encode() not in stored and system.cluster.token.encode() not in stored


def test_size_and_rate_are_limited_but_stopping_never_is(tmp_path):
    with running(tmp_path, rate_limit_per_s=30) as system:
        assert system.api.post("/changes", content=b" " * 5 * 2**20).status_code == 413
        assert system.api.post("/changes", content=b"[" * 10**5).status_code in (400, 422)
        assert any(system.api.get("/me").status_code == 429 for _ in range(2000))
        assert all(system.api.post("/stop").status_code == 200 for _ in range(5))


def test_schemathesis_finds_no_server_error_or_schema_mismatch(tmp_path, database_url):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance"
    with running(tmp_path, database_url=database_url, rate_limit_per_s=1e6) as system:
        system.token("spare", "admin")
        command = [
            *(Path(sys.executable).with_name("schemathesis"), "run"),
            f"{system.cluster.url}/openapi.json",
            *("--header", f"Authorization: Bearer {system.cluster.token}"),
            *("--checks", f"{checks},response_schema_conformance"),
            *("--phases", "examples,fuzzing", "--max-examples", "8", "--seed", "1"),
            *("--exclude-path-regex", "/events|/tokens/"),  # one never ends; one may lock it out
            *("--suppress-health-check", "all", "--generation-database", "none"),
        ]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stdout[-6000:]
