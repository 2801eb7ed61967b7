"""Files that come late, twice, half-written, suspect or out of order. Nothing counts twice."""

import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from structlog.testing import capture_logs

from son_core.adapter import AdapterError
from son_core.errors import InputError
from tests.doubles import changes_of
from tests.gateway.rig import NOON_S, Rig, dn, iso, meas_info, pm_file

COUNTERS = {"folder": "counters", "period_s": 900, "wait_s": 100}
REPORTS = {"folder": "reports"}


@pytest.fixture
def rig(tmp_path):
    rig = Rig(tmp_path, counters=COUNTERS)
    rig.start()
    return rig


def node_file(site, period, users=None, **options):
    """Period 0 ends at noon, and period -1 before it."""
    users = 10 + period if users is None else users
    rows = {dn(cell): {"DRB.MeanActiveUeDl": users} for cell in range(3 * site, 3 * site + 3)}
    return pm_file(meas_info(NOON_S + 900 * period, rows, **options), node=f"S{site}")


def deliver(rig, period, sites=(0, 1)):
    for site in sites:
        rig.drop(f"counters/A{period}_{site}.xml", node_file(site, period))


def users(windows):
    """Of each site's first cell; None if unknown."""
    return [[None if np.isnan(u) else u for u in w.measurements.users[::3]] for w in windows]


def test_a_period_goes_out_when_every_node_has_reported(rig):
    deliver(rig, 0, [0])
    assert not rig.run()
    deliver(rig, 0, [1])
    [window] = rig.run()
    assert users([window]) == [[10, 10]]
    assert (window.duration_s, window.time_s - window.delay_s) == (900, NOON_S)


def test_a_node_that_is_too_late_is_unknown_at_first_and_then_fills_the_period_in(rig):
    deliver(rig, -1, [0])
    assert users(rig.run(110)) == [[9, None]]
    deliver(rig, -1, [1])
    [late] = rig.run()
    assert users([late]) == [[None, 9]] and late.backfill and late.end_s == NOON_S - 900
    deliver(rig, 0)
    [window] = rig.run()
    assert users([window]) == [[10, 10]] and not window.backfill


def test_a_period_is_not_recorded_as_used_until_the_next_window_is_asked_for(rig):
    deliver(rig, 0)
    while not (window := rig.adapter.measure(True)) or not window.duration_s:
        rig.now_s += 2
    rig.start()  # a crash, before the NMS had stored it
    assert users(rig.run()) == [[10, 10]]
    rig.start()
    assert not rig.run()


def test_history_is_used_even_after_newer_periods_and_what_is_too_old_is_told(rig):
    deliver(rig, 0)
    rig.run()
    for days in 7, 40:
        rig.drop(f"counters/{days}.xml", node_file(0, -96 * days, users=days))
    [window] = rig.run()
    assert users([window]) == [[7, None]] and window.backfill
    assert window.warnings == ("40.xml: left out 3 rows older than max_age_s",)


@pytest.mark.parametrize("leap_days", [30, -30, 400])
def test_after_the_clock_has_leapt_and_come_back_time_and_counters_go_on(rig, leap_days):
    deliver(rig, -2)
    rig.run()
    rig.now_s += leap_days * 86400
    deliver(rig, -1)
    seen = rig.run(110)
    rig.now_s -= leap_days * 86400
    deliver(rig, 0)
    seen += rig.run(110)
    rig.start()
    assert users(seen) == [[9, 9], [10, 10]]
    assert rig.adapter.measure(True).time_s == pytest.approx(rig.now_s, abs=1)


def test_periods_go_out_in_order_and_a_lost_one_is_not_waited_for_for_ever(rig):
    deliver(rig, -4)
    assert len(rig.run()) == 1
    deliver(rig, -2)
    assert not rig.run()
    deliver(rig, -3)
    assert users(rig.run()) == [[7, 7], [8, 8]]
    deliver(rig, 0)
    assert users(rig.run(110)) == [[10, 10]]


def test_a_repeat_under_any_name_counts_once_even_after_a_restart(rig):
    deliver(rig, 0, [0])
    rig.drop("counters/again.xml.gz", gzip.compress(node_file(0, 0).encode()))
    assert not rig.run()
    rig.start()
    deliver(rig, 0, [1])
    assert users(rig.run()) == [[10, 10]]
    rig.start()
    deliver(rig, 0)
    assert not rig.run(110)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_half_written_file_gives_nothing_until_it_is_whole(rig, pack):
    data = pack(node_file(0, 0).encode())
    rig.drop("counters/A.xml", data[:-20])
    rig.drop("counters/B.xml.part", node_file(1, 0))
    with capture_logs() as logs:
        assert not rig.run(110)
    assert len(logs) == 1 and "cut short" in logs[0]["detail"]
    rig.drop("counters/A.xml", data)
    (rig.folder / "counters/B.xml.part").rename(rig.folder / "counters/B.xml")
    assert users(rig.run()) == [[10, 10]]


def test_a_table_that_stops_inside_a_number_is_waited_for(rig):
    text = "cell_id,end_time,users\n" + "".join(
        f"C{c % 6},{iso(NOON_S)},42\n" for c in range(4, 10)
    )
    rig.drop("counters/all.csv", text[:-2])
    assert not rig.run()
    rig.drop("counters/all.csv", text)
    assert users(rig.run()) == [[42, 42]]


@pytest.mark.parametrize("usual_ending", ["\n", ""])
def test_a_table_that_stays_cut_short_is_refused_unless_the_others_end_so_too(rig, usual_ending):
    def table(end_s):
        return "cell_id,end_time,users\n" + "\n".join(f"C{c},{iso(end_s)},42" for c in range(6))

    rig.drop("counters/first.csv", table(NOON_S - 900) + usual_ending)
    assert users(rig.run(40)) == [[42, 42]]
    rig.drop("counters/second.csv", table(NOON_S))
    rig.adapter.measure(True)
    rig.now_s += 30
    window = rig.adapter.measure(True)
    assert bool(window.duration_s) == (not usual_ending)
    assert ("may be cut short" in "".join(window.warnings)) == bool(usual_ending)


def test_a_suspect_row_is_unknown_unless_a_correction_comes_in_time(rig):
    rig.drop("counters/a.xml", node_file(0, -1, suspect=[dn(0)]))
    deliver(rig, -1, [1])
    assert users(rig.run()) == [[None, 9]]
    rig.drop("counters/b.xml", node_file(0, 0, suspect=[dn(0)]))
    rig.drop("counters/c.xml", node_file(0, 0, users=33))
    deliver(rig, 0, [1])
    assert users(rig.run()) == [[33, 10]]


def test_a_period_from_the_future_does_not_make_true_ones_late(rig):
    rig.drop("counters/wrong-clock.xml", node_file(0, 8))
    with capture_logs() as logs:
        assert not rig.run(110)
    assert "check the time zone" in logs[0]["detail"]
    deliver(rig, 0)
    assert users(rig.run()) == [[10, 10]]


def test_a_cells_counters_may_come_from_two_units_whose_clocks_differ(rig):
    for period in (-1, 0):
        cu = {f"GNBCUCPFunction=1,NRCellCU=C{cell}": {"RRU.PrbTotDl": 50} for cell in range(3)}
        late = pm_file(
            meas_info(NOON_S + 900 * period + 23, cu), node="SubNetwork=1,ManagedElement=S0"
        )
        deliver(rig, period)
        assert period < 0 or not rig.run()  # it has learned to expect that unit
        rig.drop(f"counters/cu{period}.xml", late)
        [window] = rig.run()
        assert (window.measurements.users[0], window.measurements.load[0]) == (10 + period, 0.5)


FILES = [(site, period) for site in (0, 1) for period in (-2, -1, 0)]
EVENTS = st.sampled_from([*FILES, "restart", "wait"])


@settings(max_examples=25)
@given(st.lists(EVENTS, max_size=10), st.permutations(FILES))
def test_in_any_order_each_period_is_news_at_most_once_and_none_is_lost(
    tmp_path_factory, events, rest
):
    rig = Rig(tmp_path_factory.mktemp("feed"), counters=COUNTERS)
    rig.start()
    windows = []
    for number, event in enumerate([*events, *rest, "wait"]):
        if event == "restart":
            rig.start()
        elif event != "wait":
            rig.drop(f"counters/{number}.xml", node_file(*event))
        windows += rig.run(*(150, 25) if event == "wait" else (4, 2))
    news = [window.end_s for window in windows if not window.backfill]
    assert news == sorted(set(news)) and news[-1] == NOON_S
    came = {
        (site, round((window.end_s - NOON_S) / 900), count)
        for window, seen in zip(windows, users(windows), strict=True)
        for site, count in enumerate(seen)
        if count is not None
    }
    assert came == {(site, period, 10 + period) for site, period in FILES}


def reports_file(*rows):
    lines = (f"{n},C0,{rsrp},{n},5,{iso(NOON_S + late_s)}\n" for n, rsrp, late_s in rows)
    return "report_id,cell_id,rsrp_dbm,x_m,y_m,time\n" + "".join(lines)


def test_reports_alone_make_a_window_and_overlapping_files_repeat_none(tmp_path):
    rig = Rig(tmp_path, reports=REPORTS)
    can = rig.start().describe().capabilities
    assert can.has_reports and not (can.has_kpis or can.sets_tilt or can.sets_power)
    rig.drop("reports/a.csv", reports_file((1, -80, 0), (2, -81, 0)))
    assert [w.reports.rsrp_dbm[:, 0].tolist() for w in rig.run()] == [[-80, -81]]
    rig.start()
    rig.drop("reports/b.csv.gz", gzip.compress(reports_file((3, -82, 0), (2, -81, 0)).encode()))
    assert [w.reports.rsrp_dbm[:, 0].tolist() for w in rig.run()] == [[-82]]
    assert "no NETCONF" in rig.adapter.apply(changes_of(0, 7.0)).reason[0]


def test_a_weeks_reports_are_used_and_those_too_old_are_told(tmp_path):
    rig = Rig(tmp_path, reports=REPORTS)
    rig.start()
    rig.drop("reports/a.csv", reports_file((1, -80, -7 * 86400), (2, -81, -40 * 86400)))
    [window] = rig.run()
    assert window.reports.rsrp_dbm[:, 0].tolist() == [-80]
    assert window.warnings == ("left out 1 reports older than max_age_s",)


def test_a_period_waits_for_its_reports(tmp_path):
    rig = Rig(tmp_path, counters=COUNTERS, reports=REPORTS)
    rig.start()
    deliver(rig, 0)
    assert not rig.run()
    rig.drop("reports/a.csv", reports_file((1, -80, 0)))
    [window] = rig.run()
    assert len(window.reports) == 1 and users([window]) == [[10, 10]]


def test_a_backlog_waits_neither_for_reports_nor_for_a_lost_period(tmp_path):
    rig = Rig(tmp_path, counters=COUNTERS, reports=REPORTS)
    rig.start()
    for period in [-14, *range(-12, 1)]:
        deliver(rig, period)
    assert len(rig.run()) == 14


def test_evidence_from_before_a_change_is_not_put_down_to_it(tmp_path):
    folders = {"sheets": "sheets", "changes": "changes"}
    rig = Rig(tmp_path, name="files", counters=COUNTERS, reports=REPORTS, **folders)
    rig.start()
    rig.drop("sheets/new.csv", (tmp_path / "cells.csv").read_text().replace(",6,", ",7,", 1))
    rig.run()
    rig.start()
    for period, expected in enumerate([[], [], [-82]]):
        rig.now_s = NOON_S + 900 * period + 80
        deliver(rig, period)
        rig.drop(f"reports/{period}.csv", reports_file((1, -80 - period, 900 * (period - 1))))
        [window] = rig.run()
        assert window.measurements.tilt_deg[0] == 7
        assert (window.measurements.users == 10 + period).all()
        assert np.isnan(window.certain().measurements.users[:3]).tolist() == [period < 2] * 3
        assert (window.reports.rsrp_dbm[:, 0].tolist() if window.reports else []) == expected


def test_state_that_cannot_be_read_stops_the_start_and_is_kept(rig):
    deliver(rig, 0)
    rig.run()
    path = rig.folder / "gateway-state" / "feed.json"
    newer = json.dumps(json.loads(path.read_text()) | {"version": 3})
    for text, cause in ((newer, "a later release wrote it"), ("{", "damaged")):
        path.write_text(text)
        with pytest.raises(InputError, match=cause):
            rig.start()
        assert path.read_text() == text


def test_a_disk_that_fails_is_an_adapter_fault_not_a_crash(rig):
    (rig.folder / "gateway-state" / "feed.json").mkdir()
    deliver(rig, 0)
    with pytest.raises(AdapterError, match=r"feed\.json"):
        rig.run()
