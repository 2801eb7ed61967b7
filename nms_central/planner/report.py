"""A plan for people: a few lines for the terminal, and a page with maps."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from nms_central.planner.offline import FilePlan
from son_core.columns import Bools, Floats
from son_core.kpi import watts
from son_core.network import Cells
from son_core.page import Chart, Section, Table, render
from son_core.reception import Grid, Reception
from son_core.words import listed

MOST_ROWS, MOST_NAMED = 2000, 8
KINDS = {
    "outage": "Off air",
    "misaimed": "Swapped or misaimed",
    "weak_coverage": "Weak coverage",
    "overshoot": "Overshoot",
    "pilot_pollution": "Pilot pollution",
    "congestion": "Congestion",
    "tilt_offset": "Tilt differs from the sheet",
    "too_few_reports": "Too few reports, so left alone",
}


def headline(done: FilePlan) -> str:
    changes, count = done.outcome.proposals, len(done.sheet.cells)
    if not changes:
        return "Nothing to change: no move is expected to gain more than the reports' noise."
    gain_pct = np.nanmean(changes.expected_gain_pct)
    power_pct = 100 * (watts(done.settings[1]).sum() / watts(done.sheet.cells.power_dbm).sum() - 1)
    aim = "user KPI" if done.options.objective == "throughput" else "coverage score"
    return (
        f"{len(changes):,} of {count:,} cells change. Expected around them: {aim} "
        f"{gain_pct:+z.1f}%. Transmit power: {power_pct:+z.1f}%."
    )


def finding_lines(done: FilePlan) -> list[str]:
    findings, lines = done.outcome.findings, []
    for kind, label in KINDS.items():
        if names := done.sheet.cells.cell_id[findings.cell[findings.kind == kind]].tolist():
            lines.append(f"{label}: {listed(names, MOST_NAMED)}")
    return lines


def page(done: FilePlan) -> str:
    forecast = done.outcome.forecast
    maps: list[Chart] = []
    if np.isfinite(forecast.reports.x_m).any():
        maps = [
            _maps(done, "SINR", "dB", "sinr_db", (-5, 20)),
            _maps(done, "RSRP", "dBm", "rsrp_dbm", (-120, -70)),
        ]
    sections = [
        Section("Expected effect", [headline(done), _figures(done), *maps]),
        Section("Changes", [_changes(done)] if done.outcome.proposals else []),
        Section("Findings", [_findings(done)] if done.outcome.findings else []),
    ]
    subtitle = f"{len(done.sheet.cells):,} cells, {len(forecast.reports):,} reports"
    return render(f"Tilt and power plan for {Path(done.sheet.name).name}", subtitle, sections)


def _figures(done: FilePlan) -> Table:
    forecast, options = done.outcome.forecast, done.options

    def column(seen: Reception, power_dbm: Floats) -> list[str]:
        weight, weak = forecast.reports.weight, seen.rsrp_dbm < options.weak_rsrp_dbm
        shares = weak, ~weak & (seen.lead_db < options.overlap_db)
        sinr_db = np.quantile(seen.sinr_db, [0.05, 0.5], method="inverted_cdf", weights=weight)
        return [
            *(f"{value:z.1f} dB" for value in sinr_db),
            *(f"{np.average(share, weights=weight):.1%}" for share in shares),
            f"{watts(power_dbm).mean():.1f} W",
        ]

    labels = [
        "SINR, 5th percentile",
        "SINR, median",
        f"Weak: below {options.weak_rsrp_dbm:g} dBm",
        f"Overlapped: the server leads by less than {options.overlap_db:g} dB",
        "Transmit power a cell",
    ]
    columns = (
        column(forecast.before, done.sheet.cells.power_dbm),
        column(forecast.after, done.settings[1]),
    )
    caption = (
        "The reports as measured, and as predicted with the plan. SINR takes every cell as fully "
        "loaded. A plan may lower it to share users more evenly, which raises their throughput."
    )
    return Table(caption, ["", "Before", "After"], list(zip(labels, *columns, strict=True)))


def _maps(done: FilePlan, name: str, unit: str, field: str, span: tuple[float, float]) -> Chart:
    forecast, cells = done.outcome.forecast, done.sheet.cells
    grid = Grid.over(forecast.reports, cells)
    before, after = (
        grid.mean(forecast.reports, getattr(seen, field))
        for seen in (forecast.before, forecast.after)
    )
    changed = np.isin(np.arange(len(cells)), done.outcome.proposals.cell)
    length_m = max(np.ptp(grid.x_m), np.ptp(grid.y_m)) / max(4.5 * np.sqrt(len(cells)), 20)
    data: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"showlegend": False, "margin": {"t": 30, "b": 10}, "annotations": []}
    panels = {"Before": before, "After": after, "Change": after - before}
    for number, (heading, layer) in enumerate(panels.items(), start=1):
        x, y = (axis + str(number) * (number > 1) for axis in "xy")
        place = {"xaxis": x, "yaxis": y}
        colours = "coloraxis2" if heading == "Change" else "coloraxis"
        heat = {"type": "heatmap", "coloraxis": colours, "name": heading, "hoverongaps": False}
        data.append(
            {"x": grid.x_m / 1000, "y": grid.y_m / 1000, "z": layer.round(1)} | heat | place
        )
        for chosen, fill in (~changed, "white"), (changed, "#D55E00" if number > 1 else "white"):
            data.append(_wedges(cells, chosen, length_m) | {"fillcolor": fill} | place)
        hover = {"text": cells.cell_id, "hoverinfo": "text", "mode": "markers", "opacity": 0}
        data.append(_tips_km(cells, 0.0, 0.7 * length_m) | hover | place)
        frame = {"constrain": "domain", "showgrid": False, "nticks": 5}
        domain = [(number - 1) * 0.34, (number - 1) * 0.34 + 0.32]
        layout[f"xaxis{x[1:]}"] = frame | {"domain": domain, "anchor": y}
        layout[f"yaxis{y[1:]}"] = frame | {
            "scaleanchor": x,
            "anchor": x,
            "showticklabels": x == "x",
        }
        layout[f"xaxis{x[1:]}"] |= {"matches": "x"} if number > 1 else {}
        layout["annotations"].append(
            {"text": heading, "xref": f"{x} domain", "yref": f"{y} domain", "x": 0.5, "y": 1}
            | {"yanchor": "bottom", "showarrow": False}
        )
    bar = {"orientation": "h", "thickness": 10, "len": 0.3, "y": -0.25, "outlinewidth": 0}
    layout["coloraxis"] = {"colorscale": "Viridis", "cmin": span[0], "cmax": span[1]}
    layout["coloraxis"]["colorbar"] = bar | {"x": 0.33}
    layout["coloraxis2"] = {"colorscale": "RdBu", "reversescale": True, "cmin": -3, "cmax": 3}
    layout["coloraxis2"]["colorbar"] = bar | {"x": 0.84}
    caption = (
        f"{name} in {unit} where phones reported, by km east and north. Wedges are sectors, and "
        "orange ones change. Drag to zoom."
    )
    return Chart(caption, data, layout, 400)


def _tips_km(cells: Cells, off_deg: float, length_m: float) -> dict[str, Floats]:
    bearing = np.radians(cells.azimuth_deg + off_deg)
    east_m, north_m = length_m * np.sin(bearing), length_m * np.cos(bearing)
    return {"x": (cells.x_m + east_m) / 1000, "y": (cells.y_m + north_m) / 1000}


def _wedges(cells: Cells, chosen: Bools, length_m: float) -> dict[str, Any]:
    outline = ((0, 0.0), (-22, length_m), (0, length_m), (22, length_m), (0, 0.0), (0, np.nan))
    corners = [_tips_km(cells.take(chosen), *corner) for corner in outline]
    points = {axis: np.column_stack([each[axis] for each in corners]).ravel() for axis in "xy"}
    line = {"color": "#1c2126", "width": 0.6}
    return points | {"mode": "lines", "fill": "toself", "line": line, "hoverinfo": "skip"}


def _changes(done: FilePlan) -> Table:
    forecast, changes = done.outcome.forecast, done.outcome.proposals

    def move(old: float, new: float) -> str:
        return f"{old:.1f}" if abs(new - old) < 1e-3 else f"{old:.1f} → {new:.1f}"

    def signed(value: float, form: str) -> str:
        return "" if np.isnan(value) else form.format(value)

    rows = [
        [
            str(done.sheet.cells.cell_id[row["cell"]]),
            row["reason"],
            move(row["old_tilt_deg"], row["tilt_deg"]),
            move(row["old_power_dbm"], row["power_dbm"]),
            signed(forecast.users_pct[row["cell"]], "{:+z.0f}%"),
            signed(forecast.sinr_db[row["cell"]], "{:+z.1f} dB"),
        ]
        for row in changes.rows()[:MOST_ROWS]
    ]
    caption = "They are meant to be applied together, and the expected effects assume so."
    header = ["Cell", "Why", "Tilt (°)", "Power (dBm)", "Its traffic", "Its users' SINR"]
    return Table(caption + _cut(len(changes)), header, rows, text_columns=2)


def _findings(done: FilePlan) -> Table:
    findings = done.outcome.findings
    rows = sorted(findings.rows(), key=lambda row: list(KINDS).index(row["kind"]))
    counts = Counter(KINDS[row["kind"]].partition(",")[0] for row in rows)
    caption = "; ".join(f"{label}: {count:,}" for label, count in counts.items())
    shown = [
        [str(done.sheet.cells.cell_id[row["cell"]]), KINDS[row["kind"]], row["detail"]]
        for row in rows[:MOST_ROWS]
    ]
    return Table(f"{caption}.{_cut(len(rows))}", ["Cell", "Finding", "Evidence"], shown, 3)


def _cut(count: int) -> str:
    return f" These are the first {MOST_ROWS:,} of {count:,}." if count > MOST_ROWS else ""
