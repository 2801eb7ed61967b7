import pytest
from typer.testing import CliRunner

from simulator.scenario import load_scenario
from son_cli.main import app
from son_core.errors import InputError
from son_core.messages import Control
from son_core.model_files import SHIPPED, read_model
from son_lab.runner import run
from son_lab.summary import change_pct


def test_son_train_reproduces_the_shipped_model(tmp_path):
    assert CliRunner().invoke(app, ["train", "--out", str(tmp_path / "model.json")]).exit_code == 0
    trained, shipped = read_model(tmp_path / "model.json"), read_model(SHIPPED / "rlfnn.json")
    # Another processor may round otherwise, so the two are compared by what they do.
    ours, theirs = (
        [
            change_pct(run(load_scenario("paper"), Control(seed=seed), models=[model]))
            for seed in range(4)
        ]
        for model in (trained, shipped)
    )
    for name, slack in ("user_kpi_kbps", 2), ("tx_power_w", 5):
        mean = sum(each[name] for each in ours) / 4
        assert mean == pytest.approx(sum(each[name] for each in theirs) / 4, abs=slack)
    assert sum(each["user_kpi_kbps"] for each in ours) / 4 > -4


def test_a_model_that_the_controller_does_not_use_is_refused():
    with pytest.raises(InputError, match="use no model rlfnn"):
        run(
            load_scenario("paper"), Control("fixed"), 1, models=[read_model(SHIPPED / "rlfnn.json")]
        )


def test_on_a_real_sheet_it_leaves_the_operators_own_settings_alone(shared_data):
    done = run(load_scenario(shared_data / "sites" / "bangalore_lte.csv"), Control())
    assert done.cost["tilt_moves"] == done.cost["power_moves"] == 0
