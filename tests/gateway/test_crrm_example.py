"""The example adapter, installed as a user would and run in the loop."""

import os
import shutil
import site
import subprocess
import venv
from pathlib import Path

import pytest

from son_core.messages import Control
from tests.gateway.rig import SON, items, summary
from tests.waiting import until

EXAMPLE = Path(__file__).parents[2] / "examples" / "crrm_adapter"


@pytest.fixture
def python(tmp_path):
    """An environment of its own, on top of this one."""
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "base.pth").write_text(
        f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
    )
    python = tmp_path / "venv" / "bin" / "python"
    command = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--retries=1", EXAMPLE]
    if subprocess.run(command).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pip could not install CRRM")
    return python


def test_the_planner_helps_crrms_users_by_power_alone(python, cluster, start_gateway, tmp_path):
    config = shutil.copy(EXAMPLE / "gateway.toml", tmp_path)
    check = [python, *SON, "adapter", "check", "--config", config, "--write", "crrm-1-1"]
    assert subprocess.check_output(check, text=True).count("passed ") == 10

    start_gateway(config, python)
    cluster.start_nms(Control("planner"), expected_agents=1)
    cluster.start_agent(0)
    with cluster.api() as api:
        until(lambda: ((summary(api).get("change_pct") or {}).get("user_kpi_kbps") or 0) > 20, 240)
        cells = items(api, "/cells")
    assert {cell["tilt_deg"] for cell in cells} == {0}
    assert len({cell["power_dbm"] for cell in cells}) > 1
