"""Charts with a line or a mark for each method."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from son_core.columns import Floats
from son_core.controllers import FIXED
from son_core.page import COLOURS, Chart
from son_lab.compare.comparison import Comparison
from son_lab.compare.methods import BEST_UNIFORM, FULL_KNOWLEDGE
from son_lab.compare.tables import MEASURES, REFERENCE, headline
from son_lab.compare.trial import SHARES, first_scored

Plotly = dict[str, Any]

INK, GREY = "#1c2126", "#8a949e"
REFERENCE_LINE = {"color": INK, "dash": "dot", "width": 1.5}
BASELINE_LINES = {
    FIXED: {"color": GREY, "dash": "solid"},
    BEST_UNIFORM: {"color": "#59636e", "dash": "dash"},
    "pfo": {"color": GREY, "dash": "solid"},
    "fo": {"color": INK, "dash": "dash"},
    FULL_KNOWLEDGE: {"color": INK, "dash": "solid"},
}
DASHES = ("solid", "dash", "dashdot")
POINT: Plotly = {"mode": "markers", "cliponaxis": False}
MOST_POINTS = 300


def lines(comparison: Comparison) -> dict[str, Plotly]:
    """Each method looks the same in every chart."""
    others = [entry.label for entry in comparison.entries if entry.label not in BASELINE_LINES]
    return BASELINE_LINES | {
        label: {"color": COLOURS[n % len(COLOURS)], "dash": DASHES[n // len(COLOURS) % len(DASHES)]}
        for n, label in enumerate(others)
    }


def axes(panel: int) -> Plotly:
    """What puts a trace in this panel of a grid."""
    number = panel + 1 if panel else ""
    return {"xaxis": f"x{number}", "yaxis": f"y{number}"}


def panel_layout(panel: int, x: Plotly, y: Plotly) -> Plotly:
    number = panel + 1 if panel else ""
    return {f"xaxis{number}": x, f"yaxis{number}": y}


def grid(panels: int, columns: int, x_gap: float, y_gap: float) -> Plotly:
    shape = {"rows": -(-panels // columns), "columns": columns}
    return {"grid": shape | {"pattern": "independent", "xgap": x_gap, "ygap": y_gap}}


def title(text: str) -> Plotly:
    return {"title": {"text": text}}


def changes(comparison: Comparison, measures: Sequence[str]) -> Chart:
    entries, style = comparison.entries, lines(comparison)
    places = np.arange(len(entries))
    data, layout = [], grid(len(measures), len(measures), 0.12, 0) | {"showlegend": False}
    for panel, measure in enumerate(measures):
        for place, entry in zip(places, entries, strict=True):
            change, colour = entry.change_pct(measure), style[entry.label]["color"]
            error = {"array": [change.half], "color": colour, "thickness": 2, "width": 4}
            mark = POINT | {"marker": {"color": colour, "size": 9}, "error_x": error}
            data.append(
                {"x": [change.mean], "y": [place], "name": entry.label} | mark | axes(panel)
            )
        x = title(f"{MEASURES[measure][0]} (%)") | {"zeroline": True, "rangemode": "tozero"}
        y = {"tickvals": places, "ticktext": [entry.label for entry in entries], "ticks": ""}
        y |= {"range": [len(entries) - 0.5, -0.5], "showticklabels": not panel, "showline": False}
        layout |= panel_layout(panel, x | {"zerolinecolor": INK, "nticks": 5, "tickangle": 0}, y)
    caption = "Change against the reference: the mean over seeds, and its 95% confidence interval."
    return Chart(caption, data, layout | {"margin": {"t": 8}}, 70 + 32 * len(entries))


def over_time(comparison: Comparison, measure: str) -> Chart:
    rounds, style = comparison.rounds, lines(comparison)
    width = -(-rounds // MOST_POINTS)
    starts = np.arange(0, rounds, width)

    def thinned(values: Floats) -> Floats:
        return np.add.reduceat(values, starts) / np.diff(starts, append=rounds)

    data: list[Plotly] = []
    for entry in comparison.entries:
        y = thinned(np.mean([trial.trace[measure] for trial in entry.trials], axis=0))
        curve = {"x": starts, "y": y, "mode": "lines", "line": style[entry.label]}
        data.append(curve | {"name": entry.label})
    scored, level = [first_scored(rounds), rounds - 1], comparison.reference(measure).mean()
    data.append(
        {"x": scored, "y": [level] * 2, "mode": "lines", "line": REFERENCE_LINE, "name": REFERENCE}
    )
    shade = {"type": "rect", "x0": scored[0], "x1": scored[1], "yref": "paper", "y0": 0, "y1": 1}
    shade |= {"fillcolor": "#f4f6f8", "line": {"width": 0}, "layer": "below"}
    name, unit = MEASURES[measure]
    return Chart(
        f"{name} {'by round' if width == 1 else f'in steps of {width} rounds'}: the mean over "
        "seeds. The shaded rounds are scored, and the reference is its mean over them.",
        data,
        {"xaxis": title("Round"), "yaxis": title(f"{name} ({unit})"), "shapes": [shade]},
    )


def distribution(comparison: Comparison, sample: str, label: str, caption: str) -> Chart:
    """The whole of it, and beside that the lowest tenth."""
    style, first = lines(comparison), comparison.entries[0]
    curves = [(entry.label, entry, sample, style[entry.label]) for entry in comparison.entries]
    if "reference_kbps" in first.trials[0].quantiles:
        curves.append((REFERENCE, first, "reference_kbps", REFERENCE_LINE))
    data = []
    for name, entry, key, line in curves:
        x = np.quantile([trial.quantiles[key] for trial in entry.trials], SHARES)
        for panel, shown in enumerate((SHARES < 0.97, SHARES < 0.1)):
            curve = {"x": x[shown], "y": 100 * SHARES[shown], "mode": "lines", "line": line}
            legend = {"name": name, "legendgroup": name, "showlegend": not panel}
            data.append(curve | legend | axes(panel))
    layout = grid(2, 2, 0.16, 0)
    for panel, top in enumerate((100, 10)):
        y = title("Share below (%)") | {"range": [0, top]}
        layout |= panel_layout(panel, title(label) | {"rangemode": "tozero"}, y)
    return Chart(f"{caption} The left panel stops at 97%, and the right at 10%.", data, layout)


def trade_off(comparison: Comparison) -> Chart:
    measure, style, data = headline(comparison)[0], lines(comparison), []
    for entry in comparison.entries:
        x, y = entry.change_pct("tx_power_w"), entry.change_pct(measure)
        colour = style[entry.label]["color"]
        bar = {"color": colour, "thickness": 1.5, "width": 3}
        data.append(
            {"x": [x.mean], "y": [y.mean], "name": entry.label}
            | POINT
            | {"error_x": bar | {"array": [x.half]}, "error_y": bar | {"array": [y.half]}}
            | {"marker": {"color": colour, "size": 11}}
        )
    origin = {"zeroline": True, "zerolinecolor": INK, "rangemode": "tozero"}
    return Chart(
        "What users gain against what it takes in power. The reference is where the black lines "
        "cross; up and to the left is better.",
        data,
        {
            "xaxis": title("Transmit power against the reference (%)") | origin,
            "yaxis": title(f"{MEASURES[measure][0]} against the reference (%)") | origin,
        },
    )
