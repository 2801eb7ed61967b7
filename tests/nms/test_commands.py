import json

import pytest
from typer.testing import CliRunner

from son_cli.main import app
from son_core.errors import InputError
from son_lab.processes import free_address
from tests.waiting import until


def son(*arguments, **env):
    return CliRunner().invoke(app, arguments, env=env, catch_exceptions=False).stdout


def test_an_operators_day(system, monkeypatch):
    monkeypatch.setenv("SON_URL", system.cluster.url)
    monkeypatch.setenv("SON_TOKEN", system.cluster.token)
    start = system.settings()
    assert "Nothing waits" in son("proposals")
    system.call("PUT", "/clusters/default", {"mode": "advise"})
    system.call("PUT", "/control", {"controller": "load-rule"})
    until(lambda: len(system.items("/changes")) > 2)
    one, two, three, *_ = json.loads(son("proposals", "--json"))
    assert one["reason"] in son("proposals") and "21 cells, 2 agents" in son("status")
    assert son("approve", str(one["id"]), str(two["id"])) == "Approved 2 changes.\n"
    assert son("reject", str(three["id"]), "--reason", "not now") == "Rejected 1 change.\n"
    until(lambda: system.state_of(one["id"]) == system.state_of(two["id"]) == "kept")
    son("rollback", str(one["id"]))
    until(lambda: "rolled_back" in son("changes", "--limit", "100"))
    son("stop")
    assert "STOPPED" in son("status")
    son("rollback", "--baseline", "current")
    until(lambda: system.settings() == start)
    son("resume")
    with pytest.raises(InputError, match="there is no change 9999"):
        son("approve", "9999")


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        (["status"], "", "set SON_TOKEN"),
        (["status"], "t", "no answer from the NMS"),
        (["approve"], "t", "give the changes' ids"),
        (["approve", "1", "--all"], "t", "only one"),
    ],
)
def test_a_mistake_gets_its_cause(arguments, token, cause):
    with pytest.raises(InputError, match=cause):
        son(*arguments, SON_TOKEN=token, SON_ADMIN_TOKEN="", SON_URL=f"http://{free_address()}")
