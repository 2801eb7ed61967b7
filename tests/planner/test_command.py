import io
import random
import subprocess
import sys

import numpy as np
import pytest
from filelock import FileLock
from typer.testing import CliRunner

from nms_central.planner.memory import Memory
from son_cli.main import app
from son_core.errors import InputError
from son_core.files.sheet import read_sheet
from tests.gateway.rig import SON


def rewrite(path, change):
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, *change(rows)]) + "\n")


def moves(plan, name):
    return np.array([float(row[f"new_{name}"]) - float(row[f"old_{name}"]) for row in plan])


def test_a_plan_keeps_to_steps_locks_and_the_first_power(son_plan, folder):
    plan, _ = son_plan("--new-sheet", "next.csv", "--report", "plan.html")
    assert len(plan) > 5 and "College-1" not in {row["cell_id"] for row in plan}
    assert set(moves(plan, "tilt_deg")) <= {-1, -0.5, 0, 0.5, 1}
    assert -1 <= moves(plan, "power_dbm").min() <= moves(plan, "power_dbm").max() <= 0
    assert all(" to " in row["reason"] and float(row["expected_gain_pct"]) > 0 for row in plan)
    cells = read_sheet("next.csv").cells
    tilt_deg = dict(zip(cells.cell_id, cells.tilt_deg, strict=True))
    assert all(tilt_deg[row["cell_id"]] == float(row["new_tilt_deg"]) for row in plan)
    assert plan[0]["cell_id"] in (folder / "plan.html").read_text()


def test_the_order_of_reports_means_nothing(son_plan, folder):
    plan, _ = son_plan()
    rewrite(folder / "reports.csv", lambda rows: random.Random(0).sample(rows, len(rows)))
    assert son_plan()[0] == plan


def test_with_nothing_to_change_the_plan_is_its_header(son_plan, folder):
    plan, said = son_plan("--max-tilt-step-deg", "0", "--max-power-step-db", "0")
    assert not plan and "Nothing to change" in said
    assert (folder / "plan.csv").read_text().startswith("cell_id,old_tilt_deg,new_tilt_deg,old_p")


def test_a_cell_with_too_few_reports_is_left_alone_and_named(son_plan, folder):
    assert "Quarry-2" in {row["cell_id"] for row in son_plan()[0]}
    rewrite(folder / "reports.csv", lambda rows: [r for r in rows if "Quarry-2" not in r])
    plan, said = son_plan()
    assert plan and "Quarry-2" not in {row["cell_id"] for row in plan}
    assert "Too few reports, so left alone: Quarry-2" in said


def test_a_handful_of_reports_changes_nothing(son_plan, folder):
    rewrite(folder / "reports.csv", lambda rows: rows[:5])
    plan, said = son_plan("--report", "plan.html", "--state", "state")
    assert not plan and "Too few reports" in said


def test_reports_without_positions_move_power_but_not_tilt(son_plan, folder):
    rewrite(folder / "reports.csv", lambda rows: [",," + row.split(",", 2)[2] for row in rows])
    plan, _ = son_plan("--report", "plan.html", "--max-power-step-db", "3")
    assert not moves(plan, "tilt_deg").any() and moves(plan, "power_dbm").any()


def test_cells_on_one_motor_turn_together(son_plan, folder):
    header, *rows = (folder / "cells.csv").read_text().splitlines()
    rows = [f"{row},{'m' * row.startswith('Mill')}" for row in rows]
    (folder / "cells.csv").write_text("\n".join([f"{header},motor_id", *rows]))
    mill = [row for row in son_plan()[0] if row["cell_id"].startswith("Mill")]
    assert len(mill) == 3 and len(set(moves(mill, "tilt_deg"))) == 1


def test_power_that_was_cut_may_return_but_never_pass_its_first_value(son_plan, folder):
    son_plan("--state", "state")
    rewrite(folder / "cells.csv", lambda rows: [row.replace(",46,", ",45.5,") for row in rows])
    rewrite(folder / "reports.csv", lambda rows: rows[1:])
    plan, _ = son_plan("--state", "state", "--set", "power_price=0")
    assert max(float(row["new_power_dbm"]) for row in plan) == 46


def test_two_runs_on_one_state_take_turns_and_keep_both_sets_of_reports(folder):
    header, *rows = (folder / "reports.csv").read_text().splitlines()
    runs = []
    with FileLock(folder / "state" / "planner.lock"):  # until both have arrived
        for name, own in (("a", rows[:300]), ("b", rows[300:500])):
            (folder / f"{name}.csv").write_text("\n".join([header, *own]))
            options = ["--reports", f"{name}.csv", "--out", f"plan-{name}.csv", "--state", "state"]
            command = [sys.executable, *SON, "plan", "cells.csv", *options]
            runs.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        waited = [any(line.startswith("Waiting for") for line in run.stderr) for run in runs]
    for run in runs:
        said = run.communicate()[1]
        assert run.returncode == 0, said
    memory = Memory.from_bytes((folder / "state" / "planner.npz").read_bytes(), "state")
    assert (len(memory.history), waited) == (500, [True, True])


def other_version(data):
    np.savez(file := io.BytesIO(), version=2)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "spoil", "cause"),
    [
        ("reports.csv", lambda data: b"\x00\x01\x02" * 50, "reports.csv"),
        ("reports.csv", lambda data: data.replace(b"_rsrp_dbm", b"_x"), "reports.csv"),
        ("reports.csv", lambda data: data.splitlines()[0], "holds no reports"),
        ("cells.csv", lambda data: data.replace(b"power_dbm", b"x"), "power_dbm"),
        ("state/planner.npz", lambda data: data[: len(data) // 2], "damaged"),
        ("state/planner.npz", other_version, "has format 2"),
    ],
)
def test_an_unreadable_file_leaves_plan_and_state_untouched(son_plan, folder, name, spoil, cause):
    son_plan("--state", "state")
    (folder / name).write_bytes(spoil((folder / name).read_bytes()))
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    with pytest.raises(InputError, match=cause):
        son_plan("--state", "state")
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


@pytest.mark.parametrize("out", ["cells.csv", "reports.csv", ".", "missing/plan.csv"])
def test_an_output_that_cannot_be_written_is_refused_first(son_plan, folder, out):
    with pytest.raises(InputError, match=out):
        son_plan("--out", out, "--state", "state")
    assert not (folder / "state").exists()


def test_names_stay_text_in_the_plan_and_its_page(son_plan, folder):
    for path in folder / "cells.csv", folder / "reports.csv":
        path.write_text(path.read_text().replace("Quarry", "=1+1").replace("Mill", "<script>x"))
    plan, _ = son_plan("--report", "plan.html")
    assert "'=1+1-2" in {row["cell_id"] for row in plan}
    page = (folder / "plan.html").read_text()
    assert "<script>x" not in page and "&lt;script&gt;x" in page


def test_the_example_never_overwrites_a_file_of_ones_own(folder):
    assert CliRunner().invoke(app, ["example", "."]).exit_code == 0
    (folder / "cells.csv").write_text("mine")
    assert isinstance(CliRunner().invoke(app, ["example", "."]).exception, InputError)
    assert (folder / "cells.csv").read_text() == "mine"
