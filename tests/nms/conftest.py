from dataclasses import replace

import numpy as np
import pytest

from simulator.scenario import load_scenario
from tests.running import running

NASTY = ["<script>alert(1)</script>", "=1+1", "a/b c?#%é"]


@pytest.fixture(scope="session")
def nasty_scenario():
    """The example's network, on the globe, with three cells that have awkward names."""
    scenario = load_scenario("son_cli/example/cells.csv")
    cells = scenario.sheet.cells
    cell_id = np.array([*NASTY, *cells.cell_id[3:]])
    site_id = np.where(cells.site_id == "Market", "<img src=x onerror=alert(1)>", cells.site_id)
    network = replace(scenario.sheet, cells=replace(cells, cell_id=cell_id, site_id=site_id))
    return scenario.on_network(replace(network, name="<b>town</b>"))


@pytest.fixture
def system(tmp_path, nasty_scenario):
    with running(tmp_path / "system", nasty_scenario) as system:
        yield system
