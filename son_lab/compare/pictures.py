"""Charts of the first seed alone: SINR maps, and what RL-FNN learned."""

import numpy as np

from son_core import fuzzy
from son_core.learning import Model
from son_core.page import COLOURS, Chart
from son_lab.compare.charts import INK, Plotly, axes, grid, panel_layout, title
from son_lab.compare.comparison import Comparison

SINR_RANGE_DB = (-5, 20)
MOST_SITES_MARKED = 200


def sinr_maps(comparison: Comparison) -> Chart:
    pictures = {e.label: picture for e in comparison.entries if (picture := e.trials[0].picture)}
    first = next(iter(pictures.values()))
    before = first.before
    maps = {"Before": before} | {
        f"After {label}": picture.after
        for label, picture in pictures.items()
        if not np.array_equal(picture.after.sinr_db, before.sinr_db, equal_nan=True)
    }
    cells = comparison.network.cells
    sites_m, cell = np.unique([cells.x_m, cells.y_m], axis=1, return_index=True)
    sites_km, symbols = sites_m / 1000, np.where(first.on_air[cell], "triangle-up", "x")
    columns = min(len(maps), 2 if len(maps) == 4 else 3)
    data: list[Plotly] = []
    layout, headings = grid(len(maps), columns, 0.06, 0.2), []
    for panel, (name, shown) in enumerate(maps.items()):
        place, x_km, y_km = axes(panel), shown.x_m / 1000, shown.y_m / 1000
        heat = {"type": "heatmap", "coloraxis": "coloraxis", "zsmooth": "best", "name": name}
        data.append({"x": x_km, "y": y_km, "z": shown.sinr_db.round(1)} | heat | place)
        if sites_km.shape[1] <= MOST_SITES_MARKED:
            size = 10 if sites_km.shape[1] <= 30 else 4
            mark = {"symbol": symbols, "size": size, "color": "white"}
            marks = {"mode": "markers", "marker": mark | {"line": {"color": INK, "width": 1}}}
            data.append({"x": sites_km[0], "y": sites_km[1], "hoverinfo": "skip"} | marks | place)
        frame = {"constrain": "domain", "showgrid": False, "nticks": 5}
        x = frame | {"range": x_km[[0, -1]]}
        y = frame | {"range": y_km[[0, -1]], "scaleanchor": place["xaxis"]}
        x |= title("East (km)") if panel >= len(maps) - columns else {}
        y |= {"showticklabels": False} if panel % columns else title("North (km)")
        layout |= panel_layout(panel, x, y)
        low_db, middle_db = np.nanpercentile(shown.sinr_db, [5, 50])
        headings.append(
            {"text": f"{name}\n5%: {low_db:z.1f} dB, median: {middle_db:z.1f} dB", "x": 0.5, "y": 1}
            | {"xref": f"{place['xaxis']} domain", "yref": f"{place['yaxis']} domain"}
            | {"yanchor": "bottom", "showarrow": False}
        )
    low, high = SINR_RANGE_DB
    bar = title("SINR (dB)") | {"thickness": 12, "lenmode": "pixels", "len": 260, "outlinewidth": 0}
    layout["coloraxis"] = {"colorscale": "Viridis", "cmin": low, "cmax": high, "colorbar": bar}
    beams = ", from one port without beamforming" if comparison.scenario.mimo else ""
    return Chart(
        f"SINR at street level on the first carrier{beams}, in the last round of seed "
        f"{comparison.seeds[0]}: at the starting settings, and at those of each method that "
        "changed them. Triangles are sites, and a cross is one off air. Percentiles are over the "
        "ground, not the users.",
        data,
        layout | {"annotations": headings, "showlegend": False, "margin": {"t": 40}},
        30 + 335 * layout["grid"]["rows"],
    )


def memberships(label: str, first: Model, last: Model) -> Chart:
    data, layout = [], grid(len(fuzzy.VARIABLES), 3, 0.12, 0.38)
    for model, dash in (first, "dot"), (last, "solid"):
        for curve in fuzzy.curves(model.values):
            panel, level = fuzzy.VARIABLES.index(curve.variable), fuzzy.LEVELS.index(curve.level)
            line = {"color": COLOURS[level], "dash": dash, "width": 2 if model is last else 1.2}
            legend = {"name": curve.level, "showlegend": dash == "solid" and not panel}
            points = {"x": curve.x, "y": curve.degree, "mode": "lines", "line": line}
            data.append(points | legend | axes(panel))
    for panel, variable in enumerate(fuzzy.VARIABLES):
        y = {"range": [0, 1.05]} | ({} if panel % 3 else title("Membership"))
        layout |= panel_layout(panel, title(variable.capitalize()), y)
    return Chart(
        f"The membership functions of {label}, at the start (dotted) and the end (solid). Power "
        "and tilt are on each cell's own scale; gaps are shares of the neighbours' mean.",
        data,
        layout,
        440,
    )
