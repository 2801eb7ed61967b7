"""`son adapter check` passes what keeps the contract, and catches what does not."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from simulator.build import build_simulator
from simulator.scenario import load_scenario
from son_cli.main import app
from son_core.errors import InputError
from son_core.messages import Control
from son_gateway.contract import check_adapter
from tests.gateway.rig import Rig


class Altered:
    def __init__(self, **methods):
        self.true = build_simulator(load_scenario("paper"), seed=0, rounds=10)
        self._methods = methods

    def __getattr__(self, name):
        method = getattr(self.true, name)
        alter = self._methods.get(name, lambda method, *arguments: method(*arguments))
        return lambda *arguments: alter(method, *arguments)


def failures(adapter, write=True):
    cell = adapter.true.network.cells.cell_id[0] if write else None
    results = check_adapter(adapter, write_cell=cell, wait_s=0.2)
    return [f"{check}: {detail}" for check, outcome, detail in results if outcome == "failed"]


def counters(**columns):
    def measure(true, with_reports):
        window = true(with_reports)
        changed = {name: np.full(21, value) for name, value in columns.items()}
        return replace(window, measurements=replace(window.measurements, **changed))

    return measure


def weakest_first(true, with_reports):
    window = true(with_reports)
    return replace(window, reports=replace(window.reports, rsrp_dbm=-150 - window.reports.rsrp_dbm))


def blindly(true, changes):
    now = true.__self__.read_back().take(changes.cell)
    return true(replace(changes, old_tilt_deg=now.tilt_deg, old_power_dbm=now.power_dbm))


def test_our_simulator_passes_and_is_left_as_it_was():
    assert not failures(adapter := Altered())
    assert set(adapter.true.tilt_deg) == {8} and set(adapter.true.power_dbm) == {40}


def test_nothing_is_written_unless_asked():
    written = []
    assert not failures(Altered(apply=lambda _, changes: written.append(changes)), write=False)
    assert not written


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ({"measure": counters(load=0.0)}, "carries traffic at zero load"),
        ({"measure": counters(load=55.0)}, "load above 1"),
        ({"measure": counters(tilt_deg=3.0)}, "has other settings in a window"),
        ({"measure": weakest_first}, "strongest cell first"),
        ({"measure": lambda *_: None}, "none came"),
        ({"read_back": lambda true: replace(true(), power_dbm=np.full(21, 1e4))}, "not in dBm"),
        ({"describe": lambda true: replace(true(), neighbours=true().neighbours + 1)}, "neighbour"),
        ({"describe": lambda _: 1 / 0}, "ZeroDivisionError"),
        ({"apply": lambda *_: None}, "applies a change to that cell alone: cell"),
        ({"apply": blindly}, "it was not refused"),
    ],
)
def test_a_breach_is_named(methods, message):
    assert message in "\n".join(failures(Altered(**methods), write="apply" in methods))


def check(*options):
    return CliRunner().invoke(app, ["adapter", "check", *map(str, options)], catch_exceptions=False)


def test_checking_a_configured_adapter_leaves_no_trace(tmp_path):
    rig = Rig(tmp_path, name="files", sheets="sheets", changes="changes", read_back_s=0.01)
    before = set(tmp_path.rglob("*"))
    result = check("--config", rig.config)
    assert result.exit_code == 0 and "skipped goes back: read-only" in result.stdout
    assert set(tmp_path.rglob("*")) == before


def test_an_adapter_that_is_not_installed_is_named(tmp_path):
    with pytest.raises(InputError, match=r"adapter\.name: should be one of files, o1"):
        check("--config", Rig(tmp_path, name="01").config)


def test_any_radio_service_can_be_checked_over_grpc(cluster):
    scenario = load_scenario("paper")
    cluster.start_simulator(scenario, Control("fixed"))
    service = ["--address", cluster.radio_address, "--certs-dir", cluster.certs_dir]
    assert check(*service).stdout.count("passed ") == 2
    cell = build_simulator(scenario, 0, 1).network.cells.cell_id[0]
    with pytest.raises(InputError, match="needs --take-over"):
        check(*service, "--write", cell)
    result = check(*service, "--write", cell, "--take-over")
    assert result.stdout.count("passed ") == 10, result.stdout
