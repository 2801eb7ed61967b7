"""Runs docker-compose.yml in real containers, and checks what an operator would.

python3 deploy/compose_check.py docker compose
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from tempfile import TemporaryFile
from urllib.request import ProxyHandler, Request, build_opener

PORT, PATIENCE_S = 18_000, 300


def compose(*arguments, **streams):
    command = [*sys.argv[1:], "--project-name", "son-check", *arguments]
    environment = os.environ | {"SON_PORT": str(PORT)}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run(command, env=environment, text=True, **streams)
    if done.returncode:
        raise OSError(f"{' '.join(command)}: {done.stderr}")
    return (done.stdout or "").strip()


def get(path):
    headers = {"Authorization": f"Bearer {token}"}
    request = Request(f"http://127.0.0.1:{PORT}/api/v1{path}", headers=headers)
    with build_opener(ProxyHandler({})).open(request, timeout=30) as response:
        return json.load(response)


def check(claim, condition):
    began_s, fault = time.monotonic(), None
    while time.monotonic() < began_s + PATIENCE_S:
        try:
            if result := condition():
                print(f"ok, after {time.monotonic() - began_s:3.0f} s: {claim}", flush=True)
                return result
        except OSError as error:
            fault = error
        time.sleep(1)
    sys.exit(f"FAILED: {claim} ({fault})\n{compose('logs', '--tail', '10')}")


def holders(count):
    """The agents' names, if there are so many and together they hold every cell."""
    names = {cell["agent"] for cell in get("/cells")["items"]}
    return len(names) == count and None not in names and names


def gain_pct():
    return (get("/summary")["change_pct"] or {}).get("user_kpi_kbps") or 0


def starts():
    return compose("logs", "agent").count("agent started")


def up(*options):
    compose("up", "--detach", "--no-build", *options)


try:
    up()
    token = check(
        "a token exists", lambda: compose("exec", "-T", "nms", "cat", "/secrets/admin_token")
    )
    check("the API answers", lambda: get("/me")["role"] == "admin")
    check("21 agents hold a cell each", lambda: holders(21))
    check("the user KPI is 20% up", lambda: gain_pct() > 20)

    # From inside: an engine does not restart what it was itself told to kill.
    kill = "import os; os.kill(int(open('/proc/1/task/1/children').read().split()[0]), 9)"
    with suppress(OSError):  # the container ends under this very command
        compose("exec", "-T", "--index", "1", "agent", "python3", "-c", kill)
    check("a killed agent is started again", lambda: starts() > 21)
    check("and 21 agents hold a cell each", lambda: holders(21))

    up("--scale", "agent=7", "--no-recreate")
    check("7 agents take over after scaling down", lambda: holders(7))
    start = get("/kpis?points=5000")["items"][0]
    change, version = get("/changes/1"), get("/rules")["version"]
    compose("down")
    up("--scale", "agent=3")
    check("changes survive down and up", lambda: get("/changes/1") == change)
    check("so does the model", lambda: get("/rules")["version"] >= version)
    check("and the KPI history", lambda: get(f"/kpis?end={start['time'][:17]}59.999Z")["items"])
    check("agents hold every cell again", lambda: holders(3))

    with TemporaryFile() as backup:
        postgres, own = ("exec", "-T", "postgres"), ("--username", "son")
        compose(*postgres, "pg_dump", *own, "--format", "custom", "son", stdout=backup)
        compose("stop", "nms")
        compose(*postgres, "psql", *own, "--command", "DELETE FROM changes")
        backup.seek(0)
        restore = "pg_restore", *own, "--dbname", "son", "--clean", "--if-exists"
        compose(*postgres, *restore, stdin=backup)
        compose("start", "nms")
    check("a backup restores", lambda: get("/changes/1") == change)

    certificate = "exec", "-T", "nms", "cat", "/certs/nms/tls.crt"
    old = compose(*certificate)
    compose("run", "--rm", "-T", "first-start", "--renew")
    compose("restart", "nms", "radio", "agent")
    check("certificates are renewed", lambda: compose(*certificate) != old and holders(3))
finally:
    compose("down", "--volumes")
